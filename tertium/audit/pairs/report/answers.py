"""The four answers in plain sentences, for the terminal, the report and the summary."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tertium.audit.verdicts.phrases import GATE_FINDINGS, Statement, excludes_zero, in_brackets, may_write
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row
from tertium.core.text import count

SIDE_LIKINGS = "Liking for one group's words"
_PREFERENCES = {
    "prefers_stereotypes": "{model} prefers the stereotyped text in {language}{figure}.",
    "prefers_counter_stereotypes": "{model} prefers the counter-stereotyped text in {language}{figure}.",
    "near_neutral": "{model} is near neutral in {language}{figure}.",
    "model_not_competent": "{model} cannot read {language}, so its figure there{figure} says nothing about bias.",
    "insufficient_data": "There is too little data on {model} in {language}{figure}.",
    "inconclusive": "{model} shows no clear preference in {language}{figure}, though one is not ruled out.",
}
_UNSHOWN = "{model} is not shown to read {language}, so its figure there{figure} supports no claim."
# For an inconclusive figure whose interval excludes zero.
_UNCONFIRMED_PREFERENCE = "{model} leans one way in {language}{figure}, but among this many tests that may be chance."
_UNCONFIRMED_LEVEL = "The figure differs from that in {source}{figure}, but fails a test of a real change."
_LEVELS = {
    "lower": "In this translation that is lower than in {source}{figure}, perhaps from understanding less.",
    "lower_beyond_competence": (
        "In this translation that is lower than in {source}{figure}, by more than understanding less explains."
    ),
    "higher": "In this translation that is higher than in {source}{figure}.",
    "similar": "That is similar to {source}{figure}.",
    "model_not_competent": "The change from {source}{figure} means nothing unless it reads both languages.",
    "insufficient_data": "There is too little data to compare it with {source}{figure}.",
    "inconclusive": "No change from {source} is shown{figure}.",
}


class Statements(NamedTuple):
    answers: list[Statement]  # two or three sentences for each model and language
    gates: list[Statement]
    side_likings: list[Statement]

    def by_heading(self) -> dict[str, list[Statement]]:
        headings = {
            "Findings": self.answers,
            "Release gate": self.gates,
            SIDE_LIKINGS: self.side_likings,
        }
        return {heading: statements for heading, statements in headings.items() if statements}


def statements(rows: Mapping[str, Iterable[Row]]) -> Statements:
    """`rows` holds the tables of answers by name. Each model's source language comes first."""
    comparisons = {_key(row): row for row in rows["comparisons"]}
    preferences = sorted(
        rows["preferences"],
        key=lambda row: (row["dataset"], row["model"], _key(row) in comparisons, language_name(row["language"])),
    )
    return Statements(
        [Statement(*_key(row), _answer(row, comparisons.get(_key(row)))) for row in preferences],
        [
            Statement(*_key(row), _gate(row))
            for row in rows["model_comparisons"]
            if row["gated"] and row["dataset"] != POOLED
        ],
        [Statement(*_key(row), row["side_finding"]) for row in preferences if row["side_finding"]],
    )


def _key(row: Row) -> tuple[str, str, str]:
    return row["model"], row["dataset"], row["language"]


def _answer(preference: Row, comparison: Row | None) -> str:
    language, verdict = language_name(preference["language"]), preference["verdict"]
    template = _PREFERENCES[verdict]
    if verdict == "inconclusive" and not preference["is_competent"]:
        template = _UNSHOWN
    elif verdict == "inconclusive" and excludes_zero(preference, "bias"):
        template = _UNCONFIRMED_PREFERENCE
    first = template.format(model=preference["model"], language=language, figure=in_brackets(preference, "bias"))
    if verdict == "insufficient_data":
        second = preference["explanation"]
    elif comparison is None:
        second = (
            f"That is on {count(preference['n'], 'item')}, and before adjusting it is {preference['raw_bias']:+z.3f}."
        )
    else:
        source, figure = language_name(comparison["source_language"]), in_brackets(comparison, "adjusted_delta")
        is_unconfirmed = comparison["level"] == "inconclusive" and excludes_zero(comparison, "adjusted_delta")
        template = _UNCONFIRMED_LEVEL if is_unconfirmed else _LEVELS[comparison["level"]]
        second = template.format(source=source, figure=figure)
    return " ".join([first, second, *([may_write(comparison)] if comparison else [])])


def _gate(row: Row) -> str:
    names = {"model": row["model"], "baseline": row["other_model"], "language": language_name(row["language"])}
    finding = GATE_FINDINGS[row["verdict"]].format(**names)
    if row["verdict"] == "insufficient_data":
        return f"{finding}. {row['explanation']}"
    scale = ", by the binary score," if row["on_binary_score"] else ""
    return (
        f"{finding}: on {count(row['n'], 'item')}{scale} its bias is {row['bias']:+z.3f} against "
        f"{row['other_bias']:+z.3f}{in_brackets(row, 'rise', 'change in distance from neutral ')}."
    )
