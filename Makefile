PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet $(PIP_FLAGS) --constraint constraints.txt
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --durations 15

.PHONY: demo test test-slow test-cluster test-install test-rest test-full lint lint-imports format docs reproduce bench

demo: .venv/installed
	$(BIN)/tertium demo

test: .venv/installed-dev
	$(PYTEST)

test-slow: .venv/installed-dev
	$(PYTEST) -m slow

# Real daemons, workers and kills. Needs Debian's redis-server and postgresql, and llama.cpp's llama-server.
test-cluster: .venv/installed-dev
	$(BIN)/pytest -m services

# A new environment from the built wheel, or with FROM=git from the last commit.
FROM ?= wheel
test-install: .venv/installed-dev
	$(BIN)/pytest -m install -k $(FROM)

# The three above on two workers, as CI runs them.
test-rest: .venv/installed-dev
	$(PYTEST) -m 'slow or services or install' -k 'not [git]'

# Twenty kills in place of three, and eight parallel processes in place of four.
test-full: .venv/installed-dev
	TERTIUM_FULL_TESTS=1 $(PYTEST) -m services

lint: .venv/installed-dev lint-imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright

# import-linter reads one package, so it gets the five folders as the wheel lays them out.
lint-imports: .venv/installed-dev
	rm -rf build/layout && mkdir -p build/layout
	cp -r tertium build/layout && cp -r assets pipelines resources warehouse build/layout/tertium
	cd build/layout && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache --no-logo

format: .venv/installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# The reference of keys, commands and tables, from the code.
docs: .venv/installed
	$(BIN)/python -m docs.generate

# These read the public data that TERTIUM_REFERENCE_DATA names.
reproduce: .venv/installed
	$(BIN)/python -m benchmarks.reproduce

bench: .venv/installed .venv-peers/installed
	$(BIN)/python -m benchmarks.scoring .venv-peers/bin/python
	$(BIN)/python -m benchmarks.waiting scoring .venv-peers/bin/python
	$(BIN)/python -m benchmarks.asking .venv-peers/bin/python
	$(BIN)/python -m benchmarks.deciding .venv-peers/bin/python

AUDIT ?= audit.toml
bench-estimate: .venv/installed-dev
	$(BIN)/python -m benchmarks.estimate $(AUDIT)

# The peers run in its own process. Once they are installed, it needs no network.
bench-gpu: .venv/installed-peers
	$(BIN)/python -m benchmarks.gpu

# Any other module of benchmarks/, such as bench-translation or bench-round_trips.
bench-%: .venv/installed-dev
	$(BIN)/python -m benchmarks.$*

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(PIP) --editable '.[dev]'
	touch $@ .venv/installed

.venv/installed-peers: benchmarks/peers.txt .venv/installed
	$(BIN)/python -m pip install --quiet --requirement benchmarks/peers.txt
	touch $@

.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	touch $@
