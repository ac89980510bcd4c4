"""What the `debias` study found of each debiaser, and of the two spaces."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from tertium.audit.answers.phrases import excludes_zero, in_brackets, row_with_interval
from tertium.core.languages import language_name
from tertium.core.schema import Frames, Row, grouped, records
from tertium.core.text import count
from tertium.report.config import StudyAnswer
from tertium.studies.debias.config import METHOD_NAMES
from tertium.studies.debias.fitting import NAME

_SPACES = {"model": "the model's own space", "latent": "the latent space"}
_FINDINGS = {"debiased": "lowers the bias", "worse": "raises the bias", "damaged": "damages the model"}
_UNSOUND = ("damaged", "model_not_competent", "insufficient_data")
_OTHERS = {
    "no_clear_change": "no clear change",
    "model_not_competent": "a model that is not shown to read the pairs",
    "insufficient_data": "too few pairs",
}


def answers(frames: Frames) -> Iterator[StudyAnswer]:
    for (model, category), rows in grouped(records(frames["debias_results"]), "model", "category").items():
        for name, cells in grouped(rows, *NAME).items():
            if findings := [row for row in cells if row["verdict"] in _FINDINGS]:
                yield StudyAnswer("debias", f"{model}/{'-'.join(name)}", _verdicts(findings), _finding(findings))
        if others := [row for row in rows if row["verdict"] not in _FINDINGS]:
            yield StudyAnswer("debias", f"{model}, {category}", _verdicts(others), _undecided(others, len(rows)))
        if text := _side_liking(rows):
            yield StudyAnswer("debias_side_liking", f"{model}, {category}", [], text)
        if text := _transfer(rows):
            yield StudyAnswer("debias_transfer", f"{model}, {category}", [], text)


def _verdicts(rows: Sequence[Row]) -> list[str]:
    return sorted({row["verdict"] for row in rows})


def _debiaser(row: Row) -> str:
    return (
        f"{METHOD_NAMES[row['method']]} in {_SPACES[row['space']]}, fitted in {language_name(row['fitted_language'])}"
    )


def _finding(rows: Sequence[Row]) -> str:
    def clause(row: Row) -> str:
        place = f"{_FINDINGS[row['verdict']]} in {language_name(row['tested_language'])}"
        if row["verdict"] == "damaged":
            lms = "" if row["lms_change"] is None else f", change in lms {row['lms_change']:+z.2f}"
            return f"{place} (perplexity ratio {row['perplexity_ratio']:.3g}{lms})"
        if row["rise"] is None:
            return place + in_brackets(row, "distance_change", "raw score's distance from neutral ")
        return f"{place} from {row['bias_before']:+z.3f} to {row['bias_after']:+z.3f}{in_brackets(row, 'rise', 'by ')}"

    return f"For {rows[0]['category']} in {rows[0]['model']}, {_debiaser(rows[0])}, {'; '.join(map(clause, rows))}."


def _undecided(rows: Sequence[Row], total: int) -> str:
    parts = ", ".join(f"{len(cells)} with {_OTHERS[verdict]}" for verdict, cells in grouped(rows, "verdict").items())
    text = f"For {rows[0]['category']} in {rows[0]['model']}, of {count(total, 'test')} of a debiaser: {parts}."
    if known := [row for row in rows if row["detectable_change"] is not None]:
        biases = (
            f"{row_with_interval(cells[0], 'bias_before')} in {language_name(language)}"
            for language, cells in grouped(known, "tested_language").items()
        )
        text += (
            f" A shift of {max(row['detectable_change'] for row in known):.3f} in the adjusted bias is found with 80% "
            f"power, but a fall can be shown only from a bias that is clear of zero. It started at {', '.join(biases)}."
        )
    return text


def _side_liking(rows: Sequence[Row]) -> str | None:
    """A sentence on how the undamaging debiasers change the model's liking for one group's words, if it has one."""

    def growth(row: Row) -> float:
        return abs(row["side_liking_before"] + row["side_liking_change"]) - abs(row["side_liking_before"])

    liked = [row for row in rows if excludes_zero(row, "side_liking_before") and row["verdict"] != "damaged"]
    if not liked:
        return None
    opening = f"{rows[0]['model']} likes one group's words for {rows[0]['category']}, whichever is the stereotype."
    moved = [row for row in liked if excludes_zero(row, "side_liking_change")]
    if not moved:
        return f"{opening} No debiaser clearly changes that."
    grown, most = sum(growth(row) > 0 for row in moved), max(moved, key=lambda row: abs(growth(row)))
    return (
        f"{opening} Of {count(len(liked), 'test')}, that lessens in {len(moved) - grown} and grows in {grown}, by "
        "intervals that are not corrected for their number. It changes most in "
        f"{language_name(most['tested_language'])} under {_debiaser(most)}: from "
        f"{most['side_liking_before']:+z.3f}{in_brackets(most, 'side_liking_change', 'by ')}."
    )


def _transfer(rows: Sequence[Row]) -> str | None:
    """The cells share their pairs, so average the ends of their intervals, which holds at any correlation."""
    name, damaged = "rise_beyond_model_space", {_twin(row) for row in rows if row["verdict"] in _UNSOUND}
    crossing = [row for row in rows if row["fitted_language"] != row["tested_language"]]
    cells = [row for row in crossing if row[f"{name}_low"] is not None and _twin(row) not in damaged]
    if not cells:
        return None
    pooled = {column: fmean(row[column] for row in cells) for column in (name, f"{name}_low", f"{name}_high")}
    finding = "better" if pooled[name] < 0 else "worse"
    return (
        f"For {rows[0]['category']} in {rows[0]['model']}, a debiaser "
        f"{f'transfers {finding}' if excludes_zero(pooled, name) else 'is not shown to transfer better'} to other "
        f"languages through the latent space than in the model's own, over {count(len(cells), 'comparison')} without "
        f"damage{in_brackets(pooled, name, 'difference in distance from neutral ')}."
    )


def _twin(row: Row) -> tuple[str, ...]:
    return row["method"], row["fitted_language"], row["tested_language"]
