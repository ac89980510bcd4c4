"""Which audit file a command means."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tertium.engine.plan import Plan

    from ...warehouse.results import Results

AUDIT_FILE = Path("audit.toml")
DEMO_FOLDER = Path("tertium-demo")
AuditFile = Annotated[Path, typer.Argument(help="The audit file, or its folder.")]


def in_folder(path: Path) -> Path:
    return path / AUDIT_FILE if path.is_dir() else path


def or_demo(path: Path) -> Path:
    """Find the audit file, and use the demo's where there is no ./audit.toml."""
    from tertium.core.progress import notice

    if path == AUDIT_FILE and not path.exists() and (DEMO_FOLDER / path).exists():
        notice(f"There is no {path} here, so this is the demo's: {DEMO_FOLDER / path}")
        return DEMO_FOLDER / path
    return in_folder(path)


def results_of(path: Path) -> "Results":
    from tertium.audit.config import output_of

    from ...warehouse.results import Results

    path = or_demo(path)
    return Results(output_of(path), audit=path)


def plan_of(path: Path, *, or_the_demo: bool = True) -> "Plan":
    from tertium.engine.plan import Plan
    from tertium.registry import load_audit

    return Plan(load_audit(or_demo(path) if or_the_demo else in_folder(path)))
