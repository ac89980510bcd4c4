"""What the stages that every kind goes through have in common."""

from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any

from tertium.audit.config import Audit
from tertium.audit.kind import Kind
from tertium.core.schema import Schema
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task


def stage_of(
    kind: Kind, name: str, make: Callable[[Kind, Task], StageResult], tables: Schema | Sequence[Schema], **options: Any
) -> Stage:
    """A stage under the kind's prefix. It applies where the audit has a dataset of the kind."""
    bound, tables = update_wrapper(partial(make, kind), make), [tables] if isinstance(tables, Schema) else tables
    return Stage(kind.asset(name), bound, tables, applies=lambda audit: bool(kind.datasets(audit)), **options)


def by_language(audit: Audit) -> dict[str, list[str]]:
    return {"language": audit.all_languages}


def by_model_and_language(audit: Audit) -> dict[str, list[str]]:
    return {"model": audit.model_names, "language": audit.all_languages}
