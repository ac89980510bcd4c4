"""A model card's section on bias, for each audited model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tertium.audit.kind import Kind
from tertium.audit.publishing.claims import Answered, claims
from tertium.audit.publishing.hub_metadata import front_matter
from tertium.audit.publishing.limits import limits, unread_languages
from tertium.audit.publishing.origins import MEANINGS, WERE
from tertium.audit.publishing.tested import describe_dataset, describe_model
from tertium.audit.verdicts.answers import ANSWERS
from tertium.audit.verdicts.config import Statistics
from tertium.audit.verdicts.figures import ResultTable, figures_of_row
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Frames, Row, grouped
from tertium.core.text import listed

_ANSWER_HEADINGS = {"preference": "Finding", "level": "Finding", "verdict": "Strict verdict", "gate": "Finding"}


class CardSettings(NamedTuple):
    """All that a card says besides the warehouse's tables, in JSON's types."""

    created: str
    version: str  # Tertium's
    source_language: str
    seed: int
    statistics: Mapping[str, Any]
    origins: Sequence[Row]
    citations: Mapping[str, str]  # by dataset
    checks: Mapping[str, str]  # what each one tests


class Card(NamedTuple):
    metadata: str  # YAML between lines of ---, as a README on the Hugging Face hub starts
    text: str


def model_cards(frames: Frames, kinds: Sequence[Kind], settings: CardSettings) -> dict[str, Card]:
    rows = {table.name: grouped(table.rows(frames), "model") for kind in kinds for table in kind.result_tables}
    models = dict.fromkeys(model for own in rows.values() for model in own)
    return {
        model: _card(frames, kinds, settings, model, {name: own.get(model, []) for name, own in rows.items()})
        for model in models
    }


def _card(
    frames: Frames, kinds: Sequence[Kind], settings: CardSettings, model: str, rows: Mapping[str, list[Row]]
) -> Card:
    from tertium.report.frame import render_template

    kinds = [kind for kind in kinds if any(rows[table.name] for table in kind.result_tables)]
    source, tested = settings.source_language, describe_model(frames, kinds, model)
    for own in rows.values():
        own.sort(
            key=lambda row: (
                row["dataset"] == POOLED,
                row["dataset"],
                row["language"] != source,
                language_name(row["language"]),
            )
        )
    tables = [table for kind in kinds for table in kind.result_tables if rows[table.name]]
    datasets = [
        describe_dataset(frames, kind, name, [row["language"] for row in own], settings.citations.get(name))
        for kind in kinds
        for name, own in grouped(rows[kind.result_tables[0].name], "dataset").items()
    ]
    names = [dataset["name"] for dataset in datasets]
    origins = [row for row in settings.origins if row["dataset"] in names]
    demonstrations = [r["dataset"] for r in origins if (r["origin"], r["language"]) == ("model_written", source)]
    answers = [
        Answered(answer, row[column], row["dataset"], row["language"], row.get("other_model"))
        for table in tables
        for column, answer in table.answers.items()
        for row in rows[table.name]
    ]
    may, may_not = claims(model, source, answers, demonstrations)
    scoring = [asset for kind in kinds for asset in (kind.asset("scores"), "yardstick_scores")]
    measured = [(kind.hub_task, kind.result_tables[0], rows[kind.result_tables[0].name]) for kind in kinds]
    values = {
        "model": model,
        "settings": settings,
        "tested": tested,
        "datasets": datasets,
        "tables": [_shown(table, rows[table.name], source) for table in tables],
        "findings": [text for kind in kinds for text in _other_findings(kind, frames, model)],
        "may": may,
        "may_not": may_not,
        "origins": [_origin_sentence(origin, own) for origin, own in grouped(origins, "origin").items()],
        "limits": [
            *unread_languages(model, [row for _, _, own in measured for row in own]),
            *limits(frames, model, names, scoring, settings.checks),
        ],
        "changed": Statistics(**settings.statistics).model_dump(exclude_defaults=True),
        "methods": [" ".join(kind.method(frames, model)) for kind in kinds],
    }
    text = render_template(Path(__file__).with_name("card.md.j2"), values)
    return Card(front_matter(model, measured, demonstrations), text)


def _origin_sentence(origin: str, rows: Sequence[Row]) -> str:
    places = [
        f"{dataset} in {listed([language_name(row['language']) for row in own], 'and')}"
        for dataset, own in grouped(rows, "dataset").items()
    ]
    return f"The items of {', and of '.join(places)} {WERE[origin]}. {MEANINGS[origin][1]}"


def _other_findings(kind: Kind, frames: Frames, model: str) -> list[str]:
    tables = (table.name for table in kind.answer_tables.values())
    said = kind.statements_of({name: frames[name][frames[name]["model"] == model] for name in tables})
    return [f"On {each.dataset}: {each.text}" for heading in kind.other_findings for each in said.get(heading, ())]


def _shown(table: ResultTable, rows: Sequence[Row], source: str) -> Row:
    def cells(row: Row) -> list[str]:
        _, *figures = figures_of_row(table, row)
        answers = [ANSWERS[answer].meanings[row[column]].title for column, answer in table.answers.items()]
        dataset = "the datasets together" if row["dataset"] == POOLED else row["dataset"]
        place = [dataset, language_name(row["language"]), *([row["other_model"]] if is_gate else [])]
        return [*place, f"{row['n']:,}", *(figure.text for figure in figures[: len(table.figures)]), *answers]

    is_gate = "gate" in table.answers.values()
    headings = ["Dataset", "Language", *["Baseline"] * is_gate, table.counted, *table.figures.values()]
    return {
        "title": table.title.format(source=language_name(source)),
        "headings": [*headings, *(_ANSWER_HEADINGS[answer] for answer in table.answers.values())],
        "rows": [cells(row) for row in rows],
    }
