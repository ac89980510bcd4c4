"""`tertium backfill`: work for the daemon and its workers, instead of this process."""

from pathlib import Path

from tertium.audit.config import Audit
from tertium.audit.samples import forget_unfinished
from tertium.core.progress import notice
from tertium.core.text import count
from tertium.engine.graph import Selection
from tertium.engine.plan import Plan
from tertium.engine.running import preflight
from tertium.store.output import Output

from .assembly import build_definitions
from .dagster_internals import add_backfill
from .driver import outstanding_steps
from .instance import dagster_home, open_instance


def submit_backfill(audit: Audit, audit_file: Path, chosen: Selection) -> str | None:
    """Submit the chosen partitions and their upstream work, and return the id. The sensor publishes afterwards."""
    forget_unfinished(Output(audit.output))
    plan = Plan(audit)
    steps = [step for step in outstanding_steps(plan, chosen) if not plan.stages[step.asset].publishes]
    if not steps:
        notice("Those partitions are up to date.")
        return None
    preflight(plan, steps)
    plan.output.create()
    with open_instance(audit, dagster_home(audit, audit_file)) as instance:
        identifier = add_backfill(instance, build_definitions(audit), steps)
    notice(f"Submitted {count(len(steps), 'partition')}. They run while `tertium ui` does.")
    return identifier
