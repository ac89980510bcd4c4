"""A model card's section on bias, for each audited model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.figures import ResultTable, figures_of_row, is_gated, result_tables
from tertium.audit.answers.presentation import CardTable
from tertium.audit.answers.sentences import release_sentence
from tertium.audit.kind import Kind, scoring_assets
from tertium.audit.publishing.claims import Answered, claims
from tertium.audit.publishing.hub_metadata import front_matter
from tertium.audit.publishing.limits import limits, unread_languages
from tertium.audit.publishing.origins import MEANINGS, WERE
from tertium.audit.publishing.tested import describe_dataset, describe_model, stored_models
from tertium.core.hashing import digest
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Frames, Row, grouped
from tertium.core.text import listed

_ANSWER_HEADINGS = {"preference": "Finding", "level": "Finding", "verdict": "Strict verdict", "gate": "Finding"}
_PLACE = ("dataset", "language", "other_model", "translations")
_COMPARED = (
    "Languages were compared on the same items. A change holds for the translations that were tested. The strict "
    "verdict also holds it against rewording and a translator's lean, and decides whether the model may be called "
    "fairer in a language."
)


class CardSettings(NamedTuple):
    """All that a card says besides the warehouse's tables, in JSON's types."""

    created: Annotated[str, Field(pattern=r"^[\d:T+-]+$")]
    version: Annotated[str, Field(pattern=r"^\d[\w.+!]*$")]  # Tertium's
    source_language: str
    seed: int
    statistics: Mapping[str, Any]
    origins: Sequence[Row]
    citations: Mapping[str, str]  # by dataset
    checks: Mapping[str, str]  # what each one tests
    digests: Mapping[str, Mapping[str, str]] = {}  # by table and column
    wording: int = 0  # the version of the stage that writes the cards


class Card(NamedTuple):
    metadata: str  # YAML between lines of ---, as a README on the Hugging Face hub starts
    text: str


def model_cards(frames: Frames, kinds: Sequence[Kind], settings: CardSettings) -> dict[str, Card]:
    rows = {table.name: grouped(table.rows(frames), "model") for kind in kinds for table in result_tables(kind)}
    models = dict.fromkeys(model for own in rows.values() for model in own if model not in stored_models(frames))
    return {
        model: _card(frames, kinds, settings, model, {name: own.get(model, []) for name, own in rows.items()})
        for model in models
    }


def _card(
    frames: Frames, kinds: Sequence[Kind], settings: CardSettings, model: str, rows: Mapping[str, list[Row]]
) -> Card:
    from tertium.report.frame import render_template

    kinds = [kind for kind in kinds if any(rows[table.name] for table in result_tables(kind))]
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
    tables = [(kind, table) for kind in kinds for table in result_tables(kind) if rows[table.name]]
    datasets = [
        describe_dataset(frames, kind, name, [row["language"] for row in own], settings.citations.get(name))
        for kind in kinds
        for name, own in grouped(rows[result_tables(kind)[0].name], "dataset").items()
    ]
    names = [dataset["name"] for dataset in datasets]
    origins = [row for row in settings.origins if row["dataset"] in names]
    demonstrations = [r["dataset"] for r in origins if (r["origin"], r["language"]) == ("model_written", source)]
    answers = [
        Answered(answer, row[column], *(row.get(name) for name in _PLACE), prefers=kind.presentation.prefers)  # pyright: ignore
        for kind, table in tables
        for column, answer in table.answers.items()
        for row in rows[table.name]
    ]
    may, may_not = claims(model, source, answers, demonstrations)
    scoring = [asset for kind in kinds for asset in scoring_assets(kind)]
    measured = [
        (kind.presentation.hub_task, result_tables(kind)[0], rows[result_tables(kind)[0].name]) for kind in kinds
    ]
    values = {
        "model": model,
        "settings": settings,
        "tested": tested,
        "stored": {
            name: own for name, own in stored_models(frames).items() if name in {each.baseline for each in answers}
        },
        "datasets": datasets,
        "tables": [_shown(kind, table, rows[table.name], source) for kind, table in tables]
        + [table for kind in kinds for table in kind.presentation.card_tables(frames, model)],
        "findings": [text for kind in kinds for text in _other_findings(kind, frames, model)],
        "may": may,
        "may_not": may_not,
        "origins": [_origin_sentence(origin, own) for origin, own in grouped(origins, "origin").items()],
        "limits": [
            *unread_languages(model, [row for _, _, own in measured for row in own]),
            *limits(frames, model, names, scoring, settings.checks),
        ],
        "changed": Statistics(**settings.statistics).model_dump(exclude_defaults=True),
        "methods": [" ".join(kind.presentation.method(frames, model)) for kind in kinds]
        + [_COMPARED] * any(each.answer == "level" for each in answers),
    }
    text = render_template(Path(__file__).with_name("card.md.j2"), values)
    return Card(front_matter(model, measured, demonstrations), with_digest(text, settings))


def with_digest(section: str, settings: CardSettings) -> str:
    """A section that names the tables and facts that it was made from, so that no others pass for its evidence."""
    if not (section and settings.digests):
        return section
    own = digest(settings.digests, settings.created, settings.version, settings.origins, settings.citations)
    return f"{section.rstrip()}\n\nThe evidence behind this section has the digest {own}.\n\n"


def _origin_sentence(origin: str, rows: Sequence[Row]) -> str:
    places = [
        f"{dataset} in {listed([language_name(row['language']) for row in own], 'and')}"
        for dataset, own in grouped(rows, "dataset").items()
    ]
    return f"The items of {', and of '.join(places)} {WERE[origin]}. {MEANINGS[origin][1]}"


def _other_findings(kind: Kind, frames: Frames, model: str) -> list[str]:
    """The release decisions, the categories that the tables' means hide, and the kind's own findings."""
    rows = {
        name: [row for row in own if row["model"] == model and row["dataset"] != POOLED and is_gated(row)]
        for name, own in kind.measure.tables.rows(frames).items()
    }
    found = [(row, release_sentence(row)) for row in rows["releases"]]
    for name, against in (
        ("preferences", None),
        ("comparisons", "source_language"),
        ("model_comparisons", "other_model"),
    ):
        for row in (row for row in rows[name] if row["category_finding"]):
            other = against and (language_name(row[against]) if name == "comparisons" else row[against])
            place = f"In {language_name(row['language'])}{f', against {other}' if other else ''}"
            found.append((row, f"{place}, {row['category_finding'][0].lower()}{row['category_finding'][1:]}"))
    found += [(row, text) for row in rows["preferences"] for text in kind.presentation.other_findings(row).values()]
    return [f"On {row['dataset']}: {text}" for row, text in found]


def _shown(kind: Kind, table: ResultTable, rows: Sequence[Row], source: str) -> CardTable:
    values = kind.presentation.answers

    def cells(row: Row) -> list[str]:
        _, *figures = figures_of_row(table, row)
        answers = [values[answer].meanings[row[column]].title for column, answer in table.answers.items()]
        dataset = "the datasets together" if row["dataset"] == POOLED else row["dataset"]
        place = [dataset, language_name(row["language"]), *([row["other_model"]] if is_gate else [])]
        return [*place, f"{row['n']:,}", *(figure.text for figure in figures[: len(table.figures)]), *answers]

    is_gate = "gate" in table.answers.values()
    headings = ["Dataset", "Language", *["Earlier model"] * is_gate, table.counted, *table.figures.values()]
    headings += [_ANSWER_HEADINGS[answer] for answer in table.answers.values()]
    return CardTable(table.title.format(source=language_name(source)), headings, list(map(cells, rows)))
