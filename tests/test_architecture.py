import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["tertium", "warehouse", "resources", "assets", "pipelines"]


def imported(path):
    """The top-level package of each import, or for one of Tertium's own, its layer."""
    package = path.relative_to(ROOT).parts[:-1]
    package = package if package[0] == "tertium" else ("tertium", *package)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            names = [".".join(filter(None, [*base, node.module, alias.name])) for alias in node.names]
        for first, second, *_ in ([*name.split("."), ""] for name in names):
            yield second if first == "tertium" and second in LAYERS else first


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    forbidden = {*LAYERS[LAYERS.index(layer) + 1 :], *(["dagster"] if layer in ("tertium", "warehouse") else [])}
    found = {(path.name, name) for path in (ROOT / layer).rglob("*.py") for name in imported(path)}
    assert "tertium" in {name for _, name in found}
    assert [each for each in found if each[1] in forbidden] == []


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import tertium, tertium.pipelines.cli", "pandas torch dagster great_expectations"),
        ("import tertium; tertium.read_items('starter'); tertium.compare", "torch dagster great_expectations"),
        ("import tertium.audit.plan", "torch transformers dagster great_expectations"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(code, heavy):
    script = f"{code}; import sys; print(*(name for name in {heavy.split()} if name in sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split() == []
    )
