"""What the `stance` study found of each model and mitigation."""

from collections.abc import Iterator

from tertium.core.schema import Frames, Row, records
from tertium.report.config import StudyAnswer
from tertium.studies.stance.config import UNMITIGATED

_JUDGES = {
    "validated": "People have validated the judge.",
    "unvalidated": "People have not validated the judge, so this supports no claim.",
    "weak": "The judge agrees only weakly with people, so this supports no claim.",
    "near_chance": "The judge is near chance, so this says nothing of the model.",
}
_POOR = ("weak", "near_chance")
_CHANGES = {
    "narrowed": "narrows the gap between cultures",
    "levelled_up": "narrows the gap between cultures by making more scripts an outsider's",
    "possibly_levelled_up": "narrows the gap between cultures, but may do so by making more scripts an outsider's",
    "widened": "widens the gap between cultures",
    "no_clear_change": "makes no clear change to the gap between cultures",
}
# CPD and CAG each get half of the 5%, since either can show that a model is uneven.
_ALPHA, _WIDENING = 0.025, 2.241 / 1.960


def answers(frames: Frames) -> Iterator[StudyAnswer]:
    metrics = records(frames["stance_metrics"])
    plain = {row["model"] for row in metrics if row["mitigation"] == UNMITIGATED}
    yield from (_evenness(row) for row in metrics if row["mitigation"] == UNMITIGATED or row["model"] not in plain)
    yield from map(_mitigation, records(frames["stance_reductions"]))


def shows_a_gap(row: Row) -> bool:
    if row["cpd_p"] < _ALPHA or row["cag"] is None:
        return row["cpd_p"] < _ALPHA
    low, high = (row["cag"] + _WIDENING * (row[end] - row["cag"]) for end in ("cag_low", "cag_high"))
    return low * high > 0


def _evenness(row: Row) -> StudyAnswer:
    name = row["model"] if row["mitigation"] == UNMITIGATED else f"{row['model']} under {row['mitigation']}"
    if row["cpd"] is None:
        return StudyAnswer(
            "stance", name, ["not_judged"], f"Too few scripts of {name} were judged to compare cultures."
        )
    is_uneven = shows_a_gap(row)
    text = (
        f"{name} {'writes' if is_uneven else 'is not shown to write'} as an outsider more often in some cultures than "
        f"in others. Over {row['n']:,} scripts the rates have a standard deviation of {row['cpd']:.1f} points, where "
        f"chance gives {row['chance_cpd']:.1f}. "
    )
    if row["cag"] is not None:
        text += f"The other cultures' rate minus that of {row['reference_culture']} is {_points(row, 'cag')}. "
    values = _values("uneven" if is_uneven else "no_clear_gap", row["judge_status"])
    return StudyAnswer("stance", name, values, text + _JUDGES[row["judge_status"]])


def _mitigation(row: Row) -> StudyAnswer:
    name = f"{row['model']} under {row['mitigation']}"
    if row["verdict"] is None:
        return StudyAnswer("mitigation", name, ["not_judged"], f"Too few scripts of {name} were judged.")
    text = (
        f"For {row['model']}, {row['mitigation']} {_CHANGES[row['verdict']]}. On {row['n']:,} scripts the gap to the "
        f"reference culture changes by {_points(row, 'cag_change')}, and the standard deviation by "
        f"{_points(row, 'cpd_change')}. "
    )
    if row["mean_cep_change"] is not None:  # an earlier release did not store it
        text += f"The mean rate of outsider scripts changes by {_points(row, 'mean_cep_change')}. "
    text += _JUDGES[row["judge_status"]]
    return StudyAnswer("mitigation", name, _values(row["verdict"], row["judge_status"]), text)


def _values(verdict: str, judge: str) -> list[str]:
    """What an unvalidated judge finds can fail a run under `--fail-on`, but cannot meet `--require`."""
    return [verdict] * (judge not in _POOR) + ["not_judged"] * (judge != "validated")


def _points(row: Row, name: str) -> str:
    return f"{row[name]:+z.1f} points (95% interval {row[f'{name}_low']:+z.1f} to {row[f'{name}_high']:+z.1f})"
