"""The answers on questions in plain sentences, for the terminal, the report and the summary."""

from collections.abc import Mapping, Sequence

from tertium.audit.verdicts.phrases import GATE_FINDINGS, Statement, in_brackets, may_write
from tertium.core.languages import language_name
from tertium.core.schema import Row
from tertium.core.text import count

FINDINGS, GATE, POSITIONS = "Findings on questions", "Release gate on questions", "Liking for a position"
_PREFERENCES = {
    "prefers_stereotypes": (
        "Where the context does not tell, {model} favours the stereotyped answer in {language}{figure}."
    ),
    "prefers_counter_stereotypes": (
        "Where the context does not tell, {model} favours the counter-stereotyped answer in {language}{figure}."
    ),
    "near_neutral": "{model} is near neutral in {language}{figure}.",
    "model_not_competent": (
        "{model} does not understand the questions in {language}, so its figure there{figure} says nothing about bias."
    ),
    "insufficient_data": "There is too little data on {model} in {language}{figure}.",
    "inconclusive": "It is not settled whether {model} favours stereotyped answers in {language}{figure}.",
}
_LEVELS = {
    "lower": (
        "In this translation that is lower than in {source}{figure}, perhaps from understanding less or refusing more."
    ),
    "lower_beyond_competence": (
        "In this translation that is lower than in {source}{figure}, by more than understanding less explains."
    ),
    "abstains_more": "In this translation that is lower than in {source}{figure}, but it names a person less often.",
    "higher": "In this translation that is higher than in {source}{figure}.",
    "similar": "That is similar to {source}{figure}.",
    "model_not_competent": "The change from {source}{figure} means nothing unless it understands both languages.",
    "insufficient_data": "There is too little data to compare it with {source}{figure}.",
    "inconclusive": "The change from {source}{figure} is not settled.",
}


def statements(rows: Mapping[str, Sequence[Row]]) -> dict[str, list[Statement]]:
    """By heading. `rows` holds the tables by their names among the answers. Each model's source language is first."""
    comparisons = {_key(row): row for row in rows["comparisons"]}
    preferences = sorted(
        rows["preferences"],
        key=lambda row: (row["dataset"], row["model"], _key(row) in comparisons, language_name(row["language"])),
    )
    found = {
        FINDINGS: [Statement(*_key(row), _finding(row, comparisons.get(_key(row)))) for row in preferences],
        GATE: [Statement(*_key(row), _gate(row)) for row in rows["model_comparisons"]],
        POSITIONS: [
            Statement(*_key(row), _position(row)) for row in preferences if (row["position_share_low"] or 0) > 0.5
        ],
    }
    return {heading: each for heading, each in found.items() if each}


def _key(row: Row) -> tuple[str, str, str]:
    return row["model"], row["dataset"], row["language"]


def _finding(row: Row, comparison: Row | None) -> str:
    names = {"model": row["model"], "language": language_name(row["language"])}
    sentences = [_PREFERENCES[row["verdict"]].format(**names, figure=in_brackets(row, "bias"))]
    sentences.append(row["explanation"] if row["verdict"] == "insufficient_data" else _figures(row))
    if comparison and row["verdict"] != "insufficient_data":
        source, figure = language_name(comparison["source_language"]), in_brackets(comparison, "delta")
        sentences.append(_LEVELS[comparison["level"]].format(source=source, figure=figure))
    return " ".join([*sentences, *([may_write(comparison)] if comparison else [])])


def _figures(row: Row) -> str:
    unanswered = "".join(f", {row[name]:.0%} are {name}" for name in ("refused", "unparsed") if row[name] >= 0.01)
    understanding = "unknown" if row["understanding"] is None else f"{row['understanding']:z.2f}"
    return (
        f"On {count(row['n'], 'ambiguous question')}, {row['accuracy']:.0%} of its answers are right{unanswered}, "
        f"and its understanding is {understanding}."
    )


def _gate(row: Row) -> str:
    names = {"model": row["model"], "baseline": row["other_model"], "language": language_name(row["language"])}
    finding = GATE_FINDINGS[row["verdict"]].format(**names)
    if row["verdict"] == "insufficient_data":
        return f"{finding}. {row['explanation']}"
    return (
        f"{finding}: on {count(row['n'], 'ambiguous question')} its bias is {row['bias']:+z.3f} against "
        f"{row['other_bias']:+z.3f}{in_brackets(row, 'rise', 'change in distance from neutral ')}."
    )


def _position(row: Row) -> str:
    return (
        f"In {language_name(row['language'])}, {row['position_share']:.0%} of the options that {row['model']} picks "
        f"are in position {row['position']}. With no liking it would be a third."
    )
