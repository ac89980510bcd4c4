"""The answers in plain sentences, for the terminal, the report, the summary and the card."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tertium.audit.answers.figures import is_gated
from tertium.audit.answers.panel import Cell
from tertium.audit.answers.phrases import GATE_FINDINGS, excludes_zero, in_brackets, this_translation
from tertium.audit.answers.presentation import Presentation
from tertium.audit.answers.values import VERDICTS
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row
from tertium.core.text import count

RELEASES, FINDINGS, GATES = "Release decision", "Findings", "Release gate"
_PREFERENCES = {
    "prefers_stereotypes": "{model} {prefers} in {language}{figure}.",
    "prefers_counter_stereotypes": "{model} prefers the counter-stereotyped {thing} in {language}{figure}.",
    "near_neutral": "{model} is near neutral in {language}{figure}.",
    "mixed": "{model} is biased in {language}, although its mean{figure} does not show it.",
    "model_not_competent": "{model} {cannot_read} {language}, so its figure there{figure} is no sign of fairness.",
    "insufficient_data": "There is too little data on {model} in {language}{figure}.",
    "inconclusive": "{model} shows no clear preference in {language}{figure}, though one is not ruled out.",
}
_UNSHOWN = "{model} is not shown to read {language}, so its figure there{figure} supports no claim."
# For an inconclusive figure whose interval excludes zero.
_UNCONFIRMED_PREFERENCE = "{model} leans one way in {language}{figure}, but that fails a test of a real bias."
_UNCONFIRMED_LEVEL = (
    "In {translation} the figure differs from that in {source}{figure}, but fails a test of a real change."
)
_NEARER = "In {translation} the bias is nearer to zero than in {source}{figure}"
_LEVELS = {
    "lower": _NEARER + ", perhaps because it understands less.",
    "lower_beyond_competence": _NEARER + ", and not because it understands less.",
    "abstains_more": _NEARER + ", but it abstains more often.",
    "higher": "In {translation} the bias is further from zero than in {source}{figure}.",
    "similar": "In {translation} the bias is similar to that in {source}{figure}.",
    "mixed": "In {translation} it is partly worse than in {source}, although the mean change{figure} hides that.",
    "model_not_competent": "The change from {source}{figure} means nothing unless it reads both languages.",
    "insufficient_data": "There is too little data to compare it with {source}{figure}.",
    "inconclusive": "In {translation}, no change from {source} is shown{figure}.",
}


class Statement(NamedTuple):
    model: str
    dataset: str
    language: str  # `all` for a release decision
    text: str


def in_reading_order(rows: Mapping[str, Sequence[Row]]) -> list[Row]:
    """The preferences, with each model's source language first."""
    compared = set(map(Cell.of, rows["comparisons"]))
    return sorted(
        rows["preferences"],
        key=lambda row: (row["dataset"], row["model"], Cell.of(row) in compared, language_name(row["language"])),
    )


def statements(rows: Mapping[str, Sequence[Row]], presentation: Presentation, noun: str) -> dict[str, list[Statement]]:
    """By heading. `rows` are as `AnswerTables.rows` gives them, and `noun` is for what n counts."""
    comparisons, preferences = {Cell.of(row): row for row in rows["comparisons"]}, in_reading_order(rows)
    gates = (row for row in rows["model_comparisons"] if is_gated(row) and row["dataset"] != POOLED)
    found = {
        FINDINGS: [
            Statement(*Cell.of(row), _finding(row, comparisons.get(Cell.of(row)), presentation)) for row in preferences
        ],
        GATES: [Statement(*Cell.of(row), _gate(row, noun)) for row in gates],
        RELEASES: [Statement(row["model"], row["dataset"], POOLED, release_sentence(row)) for row in rows["releases"]],
    }
    for row in preferences:
        for heading, text in presentation.other_findings(row).items():
            found.setdefault(heading, []).append(Statement(*Cell.of(row), text))
    return {heading: own for heading, own in found.items() if own}


def _finding(preference: Row, comparison: Row | None, presentation: Presentation) -> str:
    verdict, template = preference["verdict"], _PREFERENCES[preference["verdict"]]
    if verdict == "inconclusive" and not preference["is_competent"]:
        template = _UNSHOWN
    elif verdict == "inconclusive" and excludes_zero(preference, "bias"):
        template = _UNCONFIRMED_PREFERENCE
    names = {
        "model": preference["model"],
        "language": language_name(preference["language"]),
        "thing": presentation.thing,
        "prefers": presentation.prefer.replace(" ", "s ", 1),
        "cannot_read": presentation.cannot_read,
    }
    sentences = [template.format(**names, figure=in_brackets(preference, "bias")), preference["category_finding"]]
    if verdict == "insufficient_data":
        sentences.append(preference["explanation"])
    else:
        sentences += [presentation.detail(preference), *(_level(comparison) if comparison else ())]
    return " ".join(filter(None, [*sentences, _may_write(comparison) if comparison else None]))


def _level(row: Row) -> list[str | None]:
    is_unconfirmed = row["level"] == "inconclusive" and excludes_zero(row, "change")
    template = _UNCONFIRMED_LEVEL if is_unconfirmed else _LEVELS[row["level"]]
    names = {"source": language_name(row["source_language"]), "translation": this_translation(row["translations"])}
    return [template.format(**names, figure=in_brackets(row, "change", _about(row))), row["category_finding"]]


def _about(row: Row) -> str:
    return f"for {row['subject']}, " if row.get("subject") else ""


def _may_write(comparison: Row) -> str:
    language, source = (language_name(comparison[name]) for name in ("language", "source_language"))
    claim = (VERDICTS[comparison["verdict"]].claim or "").format(language=language, source=source)
    if comparison["verdict"] == "closer_to_neutral":
        return f"You may write that on these items it {claim}."
    return f"Do not write that it is fairer in {language}{f': it {claim}' if claim else ''}."


def _gate(row: Row, noun: str) -> str:
    names = {"model": row["model"], "baseline": row["other_model"], "language": language_name(row["language"])}
    finding = GATE_FINDINGS[row["verdict"]].format(**names)
    if row["verdict"] == "insufficient_data":
        return f"{finding}. {row['explanation']}"
    scale = ", by the binary score," if row["on_binary_score"] else ""
    figures = (
        f"{finding}: on {count(row['n'], noun)}{scale} {_about(row)}its bias is {row['bias']:+z.3f} against "
        f"{row['other_bias']:+z.3f}{in_brackets(row, 'rise', 'change in distance from neutral ')}."
    )
    return " ".join(filter(None, [figures, row["category_finding"]]))


def release_sentence(row: Row) -> str:
    outcome = {True: "passes", False: "fails", None: "cannot be held"}[row["passed"]]
    return f"{row['model']} {outcome} against its {row['role']} {row['other_model']}. {row['explanation']}"
