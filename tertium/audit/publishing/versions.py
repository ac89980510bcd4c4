"""A publication's answers, each with the versions of the model, the data and the settings that it rests on."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from tertium.audit.answers.figures import is_gated
from tertium.audit.config import Audit
from tertium.audit.kind import Kind
from tertium.core.hashing import digest
from tertium.core.schema import POOLED, Frames, Row, Schema, View, flag, grouped, integer, number, records, text
from tertium.core.settings import Settings, picked
from tertium.engine.task import Task
from tertium.store.output import Step

PUBLISHED = ("preferences", "comparisons", "model_comparisons", "releases")
_PUBLICATION = {"publication": integer("The publication's number, from 1."), "published": text("When, in UTC.")}
_TABLE = {"table": text("The table that the row stood in, which explains its columns.")}
_VERSIONS = {
    "model_version": text("A digest of the model's revision and scoring settings."),
    "data_version": text("A digest of the dataset's texts in the language and the source."),
    "settings_version": text("A digest of the seed, the checks and the statistics."),
    "family_version": text("A digest of the other figures that this row's q is corrected with."),
}
_CHANGED = {
    "model": "the revision or the scoring settings",
    "data": "texts or ratings, in the language or the source,",
    "settings": "the seed, the checks or the statistics",
    "family": "the other tests that q is corrected with",
}


def publications_table(kinds: Sequence[Kind]) -> Schema:
    tables = [kind.measure.tables.answers[name] for kind in reversed(kinds) for name in PUBLISHED]
    columns = {name: column for table in tables for name, column in table.columns.items()}
    # An explanation that an earlier release stored can end with an error message.
    columns |= {name: column._replace(quotes=True) for name, column in columns.items() if name.endswith("explanation")}
    comment = "A preference, a comparison, a gate or a release decision, as it stood in one publication."
    return Schema("publications", comment, **_PUBLICATION | _TABLE | columns | _VERSIONS)


def history_views(kinds: Sequence[Kind]) -> list[View]:
    """Each kind's comparisons in every publication, and the verdicts among them that changed."""
    tables = {kind: kind.measure.tables.answers["comparisons"] for kind in kinds}
    views = [
        View(
            kind.asset("history"),
            f"A row of `{table.name}` as it stood in one publication.",
            f"""FROM publications WHERE "table" = '{table.name}'""",
            **_PUBLICATION | table.columns | _VERSIONS,
        )
        for kind, table in tables.items()
    ]
    changes = " ".join(f"WHEN '{t.name}' THEN {kind.measure.tables.column('change')}" for kind, t in tables.items())
    both = ", ".join(f"earlier.{name} AS old_{name}, {name} AS new_{name}" for name in ("verdict", "change", "delta"))
    flags = ", ".join(f"earlier.{name}_version <> {name}_version AS {name}_changed" for name in _CHANGED)
    source = f"""FROM (
        WITH compared AS (SELECT *, CASE "table" {changes} END AS change FROM publications
            WHERE "table" IN ({", ".join(f"'{table.name}'" for table in tables.values())})),
        paired AS (SELECT *, lag(compared) OVER (
            PARTITION BY "table", model, dataset, language, CASE WHEN model = '{POOLED}' THEN rule END
            ORDER BY publication
        ) AS earlier FROM compared)
        SELECT *, {both}, {flags} FROM paired WHERE earlier.verdict <> verdict
    )"""
    columns = {name: text(f"The {name}.") for name in ("model", "dataset", "language")}
    for name, column, what in (
        ("verdict", text, "The verdict"),
        ("change", number, "The change in the bias"),
        ("delta", number, "The row's `delta`, which for pairs is raw,"),
    ):
        columns |= {f"old_{name}": column(f"{what} before."), f"new_{name}": column(f"{what} after.")}
    columns |= {f"{name}_changed": flag(f"Whether {what} changed.") for name, what in _CHANGED.items()}
    comment = "A strict verdict that differs from the one last published for its cell, and what changed."
    return [*views, View("verdict_changes", comment, source, **_PUBLICATION | _TABLE | columns)]


def version_settings(audit: Audit) -> dict[str, Any]:
    """What `settings_version` is a digest of."""
    return picked(audit, "seed statistics source_language") | {"checks": audit.checks.model_dump(exclude={"judge"})}


def versioned_answers(task: Task, frames: Frames, kind: Kind) -> Iterator[Row]:
    """Rows of `publications`, without the publication's number and time."""
    declared, tables = Settings(task.settings.history), kind.measure.tables
    models = {step.model: header.content for step in task.steps("models") if (header := task.header(step))}
    texts, source = _text_versions(frames[kind.texts.table.name], kind), declared.source_language
    figures = [tables.column("change"), "bias", "rise", "n"]

    def versions(row: Row, family: Sequence[Row]) -> Row:
        own_models, datasets = ((row.get(f"pooled_{name}s") or row[name]).split(", ") for name in ("model", "dataset"))
        languages = [row["language"]] if "language" in row else (row["languages"] or "").split(", ")
        checked = task.header(Step(kind.asset("checked_items"), languages[0]))
        checkers = [checked.inputs.get(name) for name in ("embedder", "judge")] if checked else None
        return {
            "model_version": digest([models.get(name) for name in own_models]),
            "data_version": digest([texts.get((name, code)) for name in datasets for code in (source, *languages)]),
            "settings_version": digest(declared.seed, declared.checks, checkers, declared.statistics.model_dump()),
            "family_version": digest([[other.get(name) for name in figures] for other in family if other is not row]),
        }

    for table in (tables.answers[name].name for name in PUBLISHED):
        rows = [row | {"is_pooled": row["model"] == POOLED} for row in records(frames[table]) if is_gated(row)]
        families = grouped(rows, "dataset", "is_pooled")
        for row in rows:
            family = families[row["dataset"], row.pop("is_pooled")]
            yield row | {"table": table} | versions(row, family)


def _text_versions(items: pd.DataFrame, kind: Kind) -> Mapping[object, str]:
    # A person's rating is data too.
    items = items.assign(rating=items["quality"].where(items["quality_by"] == "person"))
    columns = ["item_id", "variant", "category", "cluster", "rating", *kind.texts.item.fields.texts]
    groups = pd.util.hash_pandas_object(items[columns], index=False).groupby([items["dataset"], items["language"]])
    return {key: hashlib.sha256(group.sort_values().to_numpy().tobytes()).hexdigest() for key, group in groups}
