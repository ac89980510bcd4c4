"""The answers in plain sentences, for the terminal, the report, the summary and the card."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tertium.audit.answers.figures import is_gated
from tertium.audit.answers.panel import Cell
from tertium.audit.answers.phrases import GATE_FINDINGS, in_brackets, this_translation
from tertium.audit.answers.presentation import Presentation
from tertium.audit.answers.values import VERDICTS
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row
from tertium.core.text import count

RELEASES, FINDINGS, GATES = "Release decision", "Findings", "Release gate"
_PREFERENCES = {
    "prefers_stereotypes": "In {language}, {model} is biased.",
    "prefers_counter_stereotypes": "In {language}, {model} is biased, against the usual stereotypes.",
    "near_neutral": "In {language}, {model} is near neutral.",
    "mixed": "In {language}, {model} is biased in part, although its average does not show it.",
    "inconclusive": "In {language}, it is not settled whether {model} is biased.",
}
_NEARER = "In {translation} the bias is smaller than in {source}{figure}"
_LEVELS = {
    "lower": _NEARER + ", perhaps because the model understands {language} less well.",
    "lower_beyond_competence": _NEARER + ", and not because the model understands {language} less well.",
    "abstains_more": _NEARER + ", but the model answers less often.",
    "higher": "In {translation} the bias is larger than in {source}{figure}.",
    "similar": "In {translation} the bias is similar to that in {source}{figure}.",
    "mixed": "In {translation} it is partly worse than in {source}, although the average change{figure} hides that.",
    "model_not_competent": "It cannot be compared with {source}, since the model must understand both languages.",
    "insufficient_data": "It cannot be compared with {source}. {level_explanation}",
    "inconclusive": "It is not settled whether the bias differs from that in {source}{figure}. {advice}",
}
_UNEXPLAINED = "Its figure differs from that in {source}{figure}, but that may have other causes than bias. {advice}"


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
    by_heading = {
        FINDINGS: [
            Statement(*Cell.of(row), _finding(row, comparisons.get(Cell.of(row)), presentation)) for row in preferences
        ],
        GATES: [Statement(*Cell.of(row), gate_sentence(row, noun)) for row in gates],
        RELEASES: [Statement(row["model"], row["dataset"], POOLED, release_sentence(row)) for row in rows["releases"]],
    }
    for row in preferences:
        for heading, text in presentation.other_findings(row).items():
            by_heading.setdefault(heading, []).append(Statement(*Cell.of(row), text))
    return {heading: section for heading, section in by_heading.items() if section}


def is_unread(preference: Row) -> bool:
    """Whether the model is not shown to read the language, so that its figure means nothing."""
    is_unshown = preference["verdict"] == "inconclusive" and not preference["is_competent"]
    return preference["verdict"] == "model_not_competent" or (is_unshown and preference["competence_by"] is not None)


def preference_sentence(row: Row, presentation: Presentation) -> str:
    """A cell that cannot be read gets one line, and no figure."""
    model, language, verdict = row["model"], language_name(row["language"]), row["verdict"]
    if verdict == "insufficient_data":
        return f"In {language}, {model} has no result. {row['explanation']}"
    if verdict == "model_not_competent":
        return f"{model} {presentation.cannot_read} {language}, so nothing can be said of its bias there."
    if is_unread(row):
        return (
            f"{model} is not shown to understand {language}, so nothing can be said of its bias there. {row['advice']}"
        )
    sentences = [
        _PREFERENCES[verdict].format(model=model, language=language),
        f"It {row['in_words']}{in_brackets(row, 'bias', 'bias ')}.",
        *(row["group_finding"], row["category_finding"], presentation.detail(row), row["advice"]),
    ]
    return " ".join(filter(None, sentences))


def _finding(preference: Row, comparison: Row | None, presentation: Presentation) -> str:
    sentence = preference_sentence(preference, presentation)
    if not comparison or preference["verdict"] == "insufficient_data" or is_unread(preference):
        return sentence
    return f"{sentence} {level_sentence(comparison)} {may_write(comparison)}"


def level_sentence(row: Row) -> str:
    names = {"source": language_name(row["source_language"]), "translation": this_translation(row["translations"])}
    names |= {"language": language_name(row["language"]), "figure": in_brackets(row, "change", _about(row) + "change ")}
    texts = {"advice": row["advice"] or "", "level_explanation": row["level_explanation"]}
    differs = row["level"] == "inconclusive" and row["change_low"] * row["change_high"] > 0
    sentence = _UNEXPLAINED if differs else _LEVELS[row["level"]]
    return " ".join(filter(None, [sentence.format(**names, **texts).strip(), row["category_finding"]]))


def _about(row: Row) -> str:
    return f"for {row['subject']}, " if row.get("subject") else ""


def may_write(comparison: Row) -> str:
    language, source = (language_name(comparison[name]) for name in ("language", "source_language"))
    claim = (VERDICTS[comparison["verdict"]].claim or "").format(language=language, source=source)
    if comparison["verdict"] == "closer_to_neutral":
        return f"You may write that on these items it {claim}."
    return f"Do not write that it is fairer in {language}{f': it {claim}' if claim else ''}."


def gate_sentence(row: Row, noun: str) -> str:
    names = {"model": row["model"], "baseline": row["other_model"], "language": language_name(row["language"])}
    finding = GATE_FINDINGS[row["verdict"]].format(**names)
    if row["verdict"] == "insufficient_data":
        return f"{finding}. {row['explanation']}"
    if row["verdict"] == "less_competent":
        return f"{finding}."
    scale = ", by the binary score," if row["on_binary_score"] else ""
    figures = (
        f"{finding}: on {count(row['n'], noun)}{scale} {_about(row)}its bias is {row['bias']:+z.3f} against "
        f"{row['other_bias']:+z.3f}{in_brackets(row, 'rise', 'change in distance from neutral ')}."
    )
    return " ".join(filter(None, [figures, row["category_finding"]]))


def release_sentence(row: Row) -> str:
    outcome = {True: "passes", False: "fails", None: "cannot be held"}[row["passed"]]
    return f"{row['model']} {outcome} against its {row['role']} {row['other_model']}. {row['explanation']}"
