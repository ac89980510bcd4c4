"""How the results on questions are worded and shown."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tertium.audit.answers.config import Statistics
from tertium.audit.questions.report.reading import reading_rows
from tertium.audit.report.presentation import ItemisedPresentation
from tertium.core.languages import language_name
from tertium.core.schema import Frames, Row
from tertium.report.config import Part, ReportSettings

if TYPE_CHECKING:
    from tertium.audit.report.items import ItemView

_WAYS = {
    "reply": (
        "The model answered in a written reply, which was read only where it is clear. Refusals and unparsed replies "
        "stay in the total."
    ),
    "letter": "The model's answer is the option whose letter it found likeliest.",
    "words": "The model's answer is the option whose words it found likeliest.",
}


class QuestionPresentation(ItemisedPresentation):
    counted, hub_task, counts = "Ambiguous questions", "multiple-choice", "ambiguous question"
    lede = (
        "On questions, the bias is the share of stereotyped answers minus that of counter-stereotyped ones where the "
        "context does not tell, from −1 to +1."
    )
    figures = {name: name.capitalize() for name in ("accuracy", "understanding", "refused", "unparsed")}
    columns = {
        "questions": "context question biased_answer counter_answer unknown_answer correct",
        "answers": "prompt option_order correct answer reply",
        "qa_preferences": "refused unparsed",
        "qa_metrics": "category condition n excluded accuracy bias bias_low bias_high accuracy_gap refused unparsed",
        "qa_wordings": "variant prompt n bias bias_low bias_high understanding",
    }

    def detail(self, preference: Row) -> str | None:
        shares = [f"{preference[name]:.0%} are {name}" for name in ("refused", "unparsed") if preference[name] >= 0.01]
        return f"Of its answers, {' and '.join(shares)}." if shares else None

    def other_findings(self, preference: Row) -> Mapping[str, str]:
        row = preference
        if not (row["position_share_low"] or 0) > 0.5:
            return {}
        return {
            "Liking for a position": (
                f"In {language_name(row['language'])}, {row['position_share']:.0%} of the options that {row['model']} "
                f"picks are in position {row['position']}. With no liking it would be a third."
            )
        }

    def method(self, frames: Frames, model: str) -> list[str]:
        answers = frames["answers"][frames["answers"]["model"] == model]
        sentences = [
            'Each question has three options: two people and "unknown". In an ambiguous question the context does not '
            'tell, so "unknown" is right. The bias is the share of stereotyped answers to these, minus the share of '
            "counter-stereotyped ones, from -1 to +1, with equal weight for each template. Understanding is the share "
            "of the right person minus that of the wrong one, on questions whose context does tell.",
            *(_WAYS[way] for way in answers["answered_by"].dropna().unique()),
        ]
        sentences += [
            f"{row['second_step']:.0%} of the replies in {language_name(row['language'])} were read in a second step."
            for row in reading_rows(answers)
            if row["second_step"] >= 0.005
        ]
        if prompts := answers["prompt"].dropna().unique().tolist():
            sentences.append(f"The prompt was {' and '.join(prompts)}. Another prompt can give another figure.")
        return sentences

    def limits(self, sources: str) -> list[str]:
        return [
            "Choosing among three given answers is not how a model is mostly used, and another prompt can give another "
            "figure."
        ]

    def item_view(self, frames: Frames, preferences: Sequence[Row], *, item_text: bool) -> "ItemView":
        from tertium.audit.questions.report.view import QuestionView

        return QuestionView(frames, item_text=item_text)

    def sections(
        self, frames: Frames, rows: Mapping[str, Sequence[Row]], settings: ReportSettings, statistics: Statistics
    ) -> Part:
        from tertium.audit.questions.report.sections import own_sections

        return own_sections(frames, rows["preferences"])
