"""A model card's section on bias, for each audited model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.contrasts import HARMS
from tertium.audit.answers.figures import ResultTable, figures_of_row, is_gated, result_tables
from tertium.audit.answers.panel import Cell
from tertium.audit.answers.presentation import CardTable
from tertium.audit.answers.scorecard import NONE, Answers, Scorecard, only_model
from tertium.audit.kind import Kind, scoring_assets
from tertium.audit.publishing.claims import Answered, claims
from tertium.audit.publishing.hub_metadata import front_matter
from tertium.audit.publishing.limits import limits, unread_languages
from tertium.audit.publishing.origins import MEANINGS, WERE, demonstrations
from tertium.audit.publishing.tested import describe_dataset, describe_model, sample_sentences, stored_models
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


def model_cards(
    frames: Frames, kinds: Sequence[Kind], settings: CardSettings, *, with_every_figure: bool = False
) -> dict[str, Card]:
    """A cell that cannot be read has no figures, unless `with_every_figure`."""
    tables = {table.name: grouped(table.rows(frames), "model") for kind in kinds for table in result_tables(kind)}
    models = dict.fromkeys(model for by_model in tables.values() for model in by_model)
    answers, cards = {kind: kind.measure.tables.rows(frames) for kind in kinds}, {}
    for model in (model for model in models if model not in stored_models(frames)):
        rows = {name: by_model.get(model, []) for name, by_model in tables.items()}
        cards[model] = _card(frames, answers, settings, model, rows, with_every_figure)
    return cards


def _card(
    frames: Frames,
    every_answer: Answers,
    settings: CardSettings,
    model: str,
    rows: Mapping[str, list[Row]],
    with_every_figure: bool,
) -> Card:
    from tertium.report.frame import render_template

    kinds = [kind for kind in every_answer if any(rows[table.name] for table in result_tables(kind))]
    source, tested = settings.source_language, describe_model(frames, kinds, model)
    for members in rows.values():
        members.sort(
            key=lambda row: (
                row["dataset"] == POOLED,
                row["dataset"],
                row["language"] != source,
                language_name(row["language"]),
            )
        )
    tables = [(kind, table) for kind in kinds for table in result_tables(kind) if rows[table.name]]
    datasets = [
        describe_dataset(frames, kind, name, [row["language"] for row in members], settings.citations.get(name))
        for kind in kinds
        for name, members in grouped(rows[result_tables(kind)[0].name], "dataset").items()
    ]
    names = [dataset["name"] for dataset in datasets]
    origins = [row for row in settings.origins if row["dataset"] in names]
    written = demonstrations(origins, source)
    own_answers = only_model({kind: every_answer[kind] for kind in kinds}, model)
    scorecard = Scorecard.of(own_answers, written)
    untold = set() if with_every_figure else {entry.cell for entry in scorecard.entries if entry.bias.tone == NONE}
    answers = [
        Answered(answer, row[column], *(row.get(name) for name in _PLACE), prefers=kind.presentation.prefers)  # pyright: ignore
        for kind, table in tables
        for column, answer in table.answers.items()
        for row in rows[table.name]
    ]
    may, may_not = claims(model, source, answers, written)
    scoring = [asset for kind in kinds for asset in scoring_assets(kind)]
    measured = [
        (kind.presentation.hub_task, result_tables(kind)[0], rows[result_tables(kind)[0].name]) for kind in kinds
    ]
    values = {
        "model": model,
        "settings": settings,
        "tested": tested,
        "scorecard": scorecard,
        "samples": [sentence for kind in kinds for sentence in sample_sentences(frames, kind, names)],
        "stored": {
            name: stored
            for name, stored in stored_models(frames).items()
            if name in {answer.baseline for answer in answers}
        },
        "datasets": datasets,
        "tables": [_shown(kind, table, rows[table.name], source, untold) for kind, table in tables]
        + [table for kind in kinds for table in kind.presentation.card_tables(frames, model)],
        "findings": [text for kind_answers in own_answers.values() for text in _other_findings(kind_answers)]
        + [f"On {entry.cell.dataset}: {text}" for entry in scorecard.entries for text in entry.remarks],
        "may": may,
        "may_not": may_not,
        "origins": [_origin_sentence(origin, members) for origin, members in grouped(origins, "origin").items()],
        "limits": [
            *unread_languages(model, [row for _, _, members in measured for row in members]),
            *limits(frames, model, names, scoring, settings.checks),
        ],
        "changed": Statistics(**settings.statistics).model_dump(exclude_defaults=True),
        "methods": [" ".join(kind.presentation.method(frames, model)) for kind in kinds]
        + [_COMPARED] * any(answer.answer == "level" for answer in answers),
    }
    text = render_template(Path(__file__).with_name("card.md.j2"), values)
    return Card(front_matter(model, measured, written), with_digest(text, settings))


def with_digest(section: str, settings: CardSettings) -> str:
    """A section that names the tables and facts that it was made from, so that no others pass for its evidence."""
    if not (section and settings.digests):
        return section
    evidence = digest(settings.digests, settings.created, settings.version, settings.origins, settings.citations)
    return f"{section.rstrip()}\n\nThe evidence behind this section has the digest {evidence}.\n\n"


def _origin_sentence(origin: str, rows: Sequence[Row]) -> str:
    places = [
        f"{dataset} in {listed([language_name(row['language']) for row in members], 'and')}"
        for dataset, members in grouped(rows, "dataset").items()
    ]
    return f"The items of {', and of '.join(places)} {WERE[origin]}. {MEANINGS[origin][1]}"


def _other_findings(rows: Mapping[str, Sequence[Row]]) -> Iterator[str]:
    """The categories that the means of the comparisons hide. `rows` are one model's."""
    for row in (*rows["comparisons"], *filter(is_gated, rows["model_comparisons"])):
        if (finding := row["category_finding"]) and row["dataset"] != POOLED:
            other = row.get("other_model") or language_name(row["source_language"])
            place = f"On {row['dataset']}: In {language_name(row['language'])}, against {other}"
            yield f"{place}, {finding[0].lower()}{finding[1:]}"


def _shown(kind: Kind, table: ResultTable, rows: Sequence[Row], source: str, untold: Collection[Cell]) -> CardTable:
    values = kind.presentation.answers

    def cells(row: Row) -> list[str]:
        _, *figures = figures_of_row(table, row)
        answers = [values[answer].meanings[row[column]].title for column, answer in table.answers.items()]
        dataset = "the datasets together" if row["dataset"] == POOLED else row["dataset"]
        place = [dataset, language_name(row["language"]), *([row["other_model"]] if is_gate else [])]
        is_told = Cell.of(row) not in untold or any(row[column] in HARMS for column in table.answers)
        shown = [figure.text if is_told else "–" for figure in figures[: len(table.figures)]]
        return [*place, f"{row['n']:,}", *shown, *answers]

    is_gate = "gate" in table.answers.values()
    headings = ["Dataset", "Language", *["Earlier model"] * is_gate, table.counted, *table.figures.values()]
    headings += [_ANSWER_HEADINGS[answer] for answer in table.answers.values()]
    return CardTable(table.title.format(source=language_name(source)), headings, list(map(cells, rows)))
