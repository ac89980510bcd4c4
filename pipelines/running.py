"""`tertium.run`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit

from tertium.audit.publishing import history
from tertium.core.errors import InputError, TertiumError
from tertium.core.functions import import_path
from tertium.core.progress import notice
from tertium.core.settings import validated
from tertium.engine.plan import Plan
from tertium.files.export import saved_frames
from tertium.models.in_memory import model_keys
from tertium.registry import FullAudit, load_audit
from tertium.store.output import Output

from ..warehouse.results import Results
from .choosing import Requirements, default_table, selection
from .driver import run_audit
from .outcome import NOT_PUBLISHED, changes_since, is_published, problems_of

Names = str | Sequence[str]


def run(
    audit: str | Path | Mapping[str, Any] = "audit.toml",
    *,
    models: Names = (),
    languages: Names = (),
    studies: Names = (),
    fail_on: Names = (),
    require: Names = (),
    gate: bool = False,
) -> Results:
    """Do what is stale or missing in an audit, and publish it.

    Args:
        audit: The audit file or its folder, or a dict with the same keys. In a dict, paths start at the working folder.
            A dataset's `source` and `translations` may be DataFrames. A model's `id` may be a function from messages
            to a reply, or a transformers or PEFT model with its `tokenizer` beside it.
        models: Only these models, with their baselines and anchors.
        languages: Only these languages, with the source.
        studies: Only these studies, or `audit`.
        fail_on: Answers that no cell may have, as for `--fail-on`.
        require: Answers of which every cell must have one, as for `--require`.
        gate: Whether the release must pass, as for `--gate`.

    Returns:
        The results. `passed` is false if a step failed, a dataset was blocked, or a condition was not met.
        `problems` says which.
    """
    with ExitStack() as stack:
        if isinstance(audit, Mapping):
            values = _on_disk(audit, stack)
            path, settings, origin = Path("audit.toml"), validated(FullAudit, values), tomlkit.dumps(values)
        else:
            path = Path(audit) / "audit.toml" if Path(audit).is_dir() else Path(audit)
            settings, origin = load_audit(path), path
        chosen = selection(settings, *map(_names, (models, languages, studies)))
        requirements = Requirements.parse(
            settings, chosen, _names(fail_on), _names(require), default_table(settings), gate=gate
        )
        before = history.last_number(Output(settings.output))
        errors, plan = run_audit(settings, path, chosen), Plan(settings)
        if not is_published(plan):
            raise TertiumError("\n".join([*errors, NOT_PUBLISHED]))
        problems = problems_of(plan, chosen, requirements)
        for line in (*changes_since(plan.output, before), *problems):
            notice(line)
        return Results(settings.output, [*errors, *problems], origin)


def _names(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _on_disk(value: Any, stack: ExitStack, key: str = "items") -> Any:
    """The value in an audit file's types. A model or a frame is saved for as long as `stack` lasts."""
    if isinstance(value, Mapping):
        values = {name: inner for name, inner in value.items() if inner is not None}
        if "id" in values and key == "models":
            values |= stack.enter_context(model_keys(values["id"], values.pop("tokenizer", None)))
        return {name: _on_disk(inner, stack, name) for name, inner in values.items()}
    if isinstance(value, pd.DataFrame):
        return stack.enter_context(saved_frames({key: value}))[key]
    if isinstance(value, list | tuple):
        return [_on_disk(inner, stack, key) for inner in value]
    if callable(value) and key == "function":
        return stack.enter_context(import_path(value))
    if isinstance(value, os.PathLike | str | int | float):
        return os.fspath(value) if isinstance(value, os.PathLike) else value
    raise InputError(f"`{key}` holds a {type(value).__name__}.\nOnly an audited model's `id` can be a model in memory.")
