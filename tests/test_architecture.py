"""import-linter holds the layers, as pyproject.toml lists them."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import tertium, tertium.pipelines.cli", "pandas torch dagster great_expectations"),
        ("import tertium; tertium.read_items('starter'); tertium.compare", "torch dagster great_expectations"),
        (
            "import tertium.registry, tertium.engine.plan",
            "torch transformers dagster great_expectations altair scipy.stats",
        ),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(code, heavy):
    script = f"{code}; import sys; print(*(name for name in {heavy.split()} if name in sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split() == []
    )
