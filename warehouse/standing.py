"""Whether published results are whole, and still those of their audit file."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tertium.audit.config import output_of
from tertium.core.errors import InputError, TertiumError, first_line
from tertium.core.progress import notice
from tertium.core.schema import Row
from tertium.engine.plan import Plan
from tertium.registry import load_audit
from tertium.store.output import Output, Step

from .querying import table_reader

_AUDIT_FILE = "audit.toml"
_NAMED_STEPS = 3
UNKNOWN_AUDIT = (
    "No audit file was found for these results, so they may be stale. Open the audit file instead of its output folder."
)


def audit_file_of(folder: str | Path) -> Path | None:
    """An audit.toml whose `output` is this folder. It is sought there, one folder up, and in the working folder."""
    resolved = Path(folder).resolve()
    for path in (resolved / _AUDIT_FILE, resolved.parent / _AUDIT_FILE, Path(_AUDIT_FILE).resolve()):
        with suppress(InputError):
            if Path(output_of(path)).resolve() == resolved or output_of(path) == folder:
                return path
    return None


def publication_mark(output: Output) -> str | None:
    """A value that changes whenever other results are published in the folder."""
    return header.fingerprint if (header := output.header(Step("report"))) else None


def why_stale(path: Path) -> str | None:
    """A sentence, unless the published results are those of the audit file and its inputs as they are now."""
    try:
        plan = Plan(load_audit(path))
        if plan.state(Step("report")).is_current:
            return None
        step = next(step for step in plan.steps() if not plan.state(step).is_current)
        cause = f"{step} is {plan.state(step).name}" + (f": {why.splitlines()[0]}" if (why := plan.why(step)) else "")
    except TertiumError as error:
        return f"These results may be stale, since {path} cannot be checked: {first_line(error)}"
    return f"These results are stale: they are not those of {path} as it is now ({cause})."


def warn(stale: str | None, output: Output) -> None:
    for sentence in filter(None, [stale, *gaps(output)]):
        notice(sentence)


def gaps(output: Output) -> list[str]:
    """What the published results lack: the steps that were not done, and what a check blocked."""
    with table_reader(output.warehouse) as read:
        steps, gates = (table.to_pylist() if (table := read(name)) else [] for name in ("provenance", "gates"))
    partial = [f"{step['asset']}[{step['partition']}]" for step in steps if step["status"] == "partial"]
    unfinished = [f"These results rest on a sample, since {name} was not finished." for name in partial[:1]]
    return [*_absences(steps), *unfinished, *blocks(gates)]


def _absences(steps: Iterable[Row]) -> list[str]:
    names: dict[str, list[str]] = {"failed": [], "stale": [], "missing": []}
    for step in (step for step in steps if step["status"] in names):
        names[step["status"]].append(step["asset"] + (f"[{step['partition']}]" if step["partition"] else ""))
    return [
        f"These results leave out what {'failed' if status == 'failed' else f'was {status}'}: "
        + ", ".join(listed_steps[:_NAMED_STEPS])
        + (f" and {len(listed_steps) - _NAMED_STEPS:,} more." if listed_steps[_NAMED_STEPS:] else ".")
        for status, listed_steps in names.items()
        if listed_steps
    ]


def blocks(gates: Iterable[Row], *, item_text: bool = True) -> list[str]:
    """A sentence for each row of `gates` that blocked."""
    return [
        f"Blocked: {' '.join(filter(None, map(gate.get, ('model', 'dataset', 'language', 'variant'))))}: "
        + ((item_text and gate["detail"]) or f"it failed the check {gate['check']}.")
        for gate in gates
        if gate["outcome"] == "blocked"
    ]
