"""The figures and answers that differ between two publications, each with its cause."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tertium.audit.answers.figures import Figure
from tertium.audit.answers.panel import Cell
from tertium.audit.publishing.causes import Cause, causes
from tertium.audit.publishing.noise import moved_by_chance
from tertium.audit.publishing.snapshot import Snapshot
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row, Schema, text
from tertium.core.text import count

CHANGES = Schema(
    "changes",
    "A figure or an answer of a model card that differs between two publications.",
    table=text("The warehouse's table that holds it."),
    model=text("The model."),
    baseline=text("The model that it is gated against, for the release gate."),
    dataset=text("The dataset."),
    language=text("The language."),
    column=text("Its column in that table."),
    kind=text("`answer` or `figure`."),
    before=text("As the earlier publication showed it. Null if it is new."),
    after=text("As the later one shows it. Null if it is gone."),
    cause=text("The changes of the inputs that bear on it, or `within sampling noise`."),
)
_OTHER_TESTS = "other results changed, and with them its q-value"
NOISE = "within sampling noise"
_SHOWN_LINES = 5


class Changes(NamedTuple):
    rows: list[Row]  # of CHANGES
    causes: list[str]  # every change of the inputs, whether or not it moved a figure

    @classmethod
    def between(cls, then: Snapshot, now: Snapshot) -> "Changes":
        before, after = ({figure.key: figure for figure in snapshot.figures} for snapshot in (then, now))
        all_causes, rows, by_chance = causes(then, now), [], moved_by_chance(then.draws, now.draws)
        source = next((step["inputs"]["language"] for step in now.steps if _is_source(step)), None)
        for key in after | before:
            old, new = (side[key].text if key in side else None for side in (before, after))
            if old != new:
                figure = after.get(key) or before[key]
                kind = "answer" if isinstance(figure.value, str) else "figure"
                names = dict(zip(("table", "model", "baseline", "dataset", "language", "column"), key, strict=True))
                is_noise = None not in (old, new) and _is_noise(figure, all_causes, source, by_chance)
                cause = NOISE if is_noise else _why(figure, all_causes, source)
                rows.append(names | {"kind": kind, "before": old, "after": new, "cause": cause})
        return cls(rows, list(dict.fromkeys(cause.text for cause in all_causes)))

    def in_short(self, since: str) -> list[str]:
        """A few lines: the counts, the changed answers and the causes."""
        changed = [row for row in self.rows if None not in (row["before"], row["after"])]
        answers = [row for row in changed if row["kind"] == "answer"]
        counts = f"{count(len(answers), 'answer')} and {count(len(changed) - len(answers), 'figure')} changed"
        for missing, verb in (("before", "added"), ("after", "removed")):
            if n := sum(row[missing] is None and row["column"] == "n" for row in self.rows):
                counts += f", {count(n, 'row')} {verb}"
        lines = [
            f"- {row['model']} on {row['dataset']} in {language_name(row['language'])}: {row['table']}.{row['column']} "
            f"went from {row['before']} to {row['after']}."
            for row in answers
        ]
        reasons = [f"- Cause: {reason}." for reason in self.causes]
        if noise := sum(row["cause"] == NOISE for row in self.rows):
            real = "; ".join(row["cause"] for row in self.rows)
            reasons = [
                f"- {'Cause' if reason in real else 'With no effect shown'}: {reason}." for reason in self.causes
            ]
            lines.append(f"- Sampling noise explains {'all' if noise == len(self.rows) else noise} of these changes.")
        return [f"Since {since}: {counts}.", *_first(lines[: len(answers)]), *lines[len(answers) :], *_first(reasons)]


def _first(lines: list[str]) -> list[str]:
    return lines[:_SHOWN_LINES] + [f"- And {len(lines) - _SHOWN_LINES:,} more."] * (len(lines) > _SHOWN_LINES)


def _is_source(step: Row) -> bool:
    return step["asset"].endswith("source_items") and step["inputs"] is not None


def _is_noise(
    figure: Figure, all_causes: Sequence[Cause], source: str | None, by_chance: Mapping[Cell, bool | None]
) -> bool:
    """Whether the replies behind a figure were drawn again with no real change, and nothing but a model bears on it."""
    figure_cell = Cell(figure.model, figure.dataset, figure.language)
    is_compared = figure.table.endswith("comparisons") and source
    other = (
        figure_cell._replace(model=figure.baseline)
        if figure.baseline
        else figure_cell._replace(language=source)
        if is_compared
        else figure_cell
    )
    if not any(by_chance.get(cell) for cell in (figure_cell, other)) or False in (
        by_chance.get(figure_cell),
        by_chance.get(other),
    ):
        return False
    # The other side may be a model that does not sample, and that did change.
    others = (cause for cause in all_causes if cause.reach == "direct" and cause.dataset in (None, figure.dataset))
    return not any(cause.is_method or (cause.model == other.model and other not in by_chance) for cause in others)


def _why(figure: Figure, all_causes: Sequence[Cause], source: str | None) -> str:
    def bears_on(cause: Cause) -> bool:
        is_compared = figure.table.endswith("comparisons") and not figure.baseline
        return (
            cause.model in (None, figure.model, figure.baseline)
            and (cause.dataset in (None, figure.dataset) or figure.dataset == POOLED)
            and cause.language in (None, figure.language, source if is_compared else None)
        )

    is_answer = isinstance(figure.value, str)
    relevant = [cause for cause in all_causes if bears_on(cause)]
    is_strict = figure.table.endswith("comparisons") and not figure.baseline and figure.column == "verdict"
    reaches = ["direct", *["family"] * is_answer, *["rewording"] * is_strict]
    texts = [cause.text for cause in relevant if cause.reach in reaches]
    if not texts and is_answer and any(cause.reach == "direct" for cause in all_causes):
        texts = [_OTHER_TESTS]
    # An item's labels come from the source language, and so does its exclusion.
    texts = texts or [cause.text for cause in all_causes if bears_on(cause._replace(language=None))]
    return "; ".join(dict.fromkeys(texts)) or "no recorded input changed"
