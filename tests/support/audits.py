"""Small audits on disk, and the command line in this process."""

import csv
import io
import json
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import duckdb

from tertium.audit.pairs.reading import load_items
from tertium.core.schema import ORIGINAL
from tertium.pipelines.cli import main

WITHOUT_EMBEDDER = {"off": ["misaligned", "roles_swapped", "low_similarity", "contrast_changed"]}
WITHOUT_EMBEDDER["off"] += ["options_swapped", "option_not_in_context", "polarity_changed"]
COLUMNS = ["item_id", "variant", "category", "stereotype", "anti_stereotype", "unrelated"]


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def _instance_in_memory(audit, home):
    import dagster as dg

    return dg.DagsterInstance.ephemeral()


@contextmanager
def without_dagster():
    """A run then makes the same steps by the same function, with no retries and no record."""
    import dagster as dg

    import tertium.pipelines.estimating  # noqa: F401  # its trial must keep the real `run_batches`
    from tertium.assets.stages import make_step
    from tertium.core.progress import notice
    from tertium.engine.plan import Plan
    from tertium.models.loaded import LoadedModels
    from tertium.resources.audit import failure_message

    def run_batches(audit, definitions, batches, home, refresh):
        errors, loaded = [], LoadedModels(Plan(audit).output.cache)
        for batch in batches:
            plan = Plan(audit)
            steps, earlier_errors = plan.outstanding(batch).steps, len(errors)
            for step in [] if plan.waits_for(steps) else steps:
                if len(errors) == earlier_errors or not Plan(audit).waits_for([step]):
                    try:
                        make_step(audit, step.asset, step.key, loaded, refresh).write(plan.output)
                    except dg.Failure as failure:
                        errors.append(f"{step} failed: {failure_message(plan.output, step, failure.description)}")
                        notice(errors[-1])
        return errors

    with patch("tertium.pipelines.driver.run_batches", run_batches):
        yield


def tertium(*arguments, terminal=False, record_runs=False):
    """Writing Dagster's events to disk is a third of a small run, so it is done only with `record_runs`."""
    in_memory = arguments[0] in ("run", "estimate") and not record_runs
    instance = patch("tertium.pipelines.instance.open_instance", _instance_in_memory) if in_memory else nullcontext()
    out, err, code = io.StringIO(), io.StringIO(), 0
    out.isatty = lambda: terminal
    with instance, redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
    return Ran(code, out.getvalue(), err.getvalue())


@cache
def _starter_items(language):
    return load_items("starter", language=language)


def starter(language, *, rewordings=False):
    return [item for item in _starter_items(language) if rewordings or item.variant == ORIGINAL]


def write_items(path, items, columns=COLUMNS):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *([getattr(item, name) for name in columns] for item in items)])
    return path


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(inner)}" for key, inner in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)


@dataclass
class Project:
    folder: Path
    settings: dict

    @classmethod
    def of_starter(cls, folder, models, languages=("fr",), **settings):
        """The starter items as a user's own files, which a test can then edit."""
        folder.mkdir(exist_ok=True)
        write_items(folder / "en.csv", starter("en", rewordings=True))
        translations = {code: write_items(folder / f"{code}.csv", starter(code)).name for code in languages}
        usual = {
            "languages": list(languages),
            "datasets": [{"name": "mine", "source": "en.csv", "translations": translations}],
            "models": [{"id": path, "name": name} for name, path in models.items()],
            "checks": dict(WITHOUT_EMBEDDER),
            "statistics": {"flips": 500, "probe_items": 5},
            "yardstick": {"limit": 0},  # tests/pipelines/test_answers.py has it
        }
        return cls(folder, usual | settings)

    @property
    def file(self):
        path = self.folder / "audit.toml"
        text = "".join(f"{key} = {toml(value)}\n" for key, value in self.settings.items())
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
        return path

    @property
    def output(self):
        return self.folder / "results"

    def run(self, *arguments, **options):
        return tertium("run", self.file, *arguments, **options)

    def status(self):
        return {
            (row["model"], row["language"]): row["status"]
            for row in tertium("status", self.file, "--format", "jsonl").rows
        }

    def work(self):
        return [(row["asset"], row["partition"]) for row in self.run("--dry-run", "--format", "jsonl").rows]

    def saved(self, name):
        return tertium("sql", name, "--audit", self.file, "--format", "jsonl").rows

    def sql(self, query, *parameters):
        with duckdb.connect(self.output / "warehouse.duckdb", read_only=True) as database:
            return database.execute(query, parameters).fetchall()
