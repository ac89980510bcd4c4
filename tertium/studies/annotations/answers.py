"""What the `annotations` study found in each dataset."""

from collections.abc import Iterator, Sequence

from tertium.audit.answers.phrases import excludes_zero, in_brackets, row_with_interval
from tertium.core.schema import POOLED, Frames, Row, grouped, records
from tertium.core.text import count
from tertium.report.config import StudyAnswer
from tertium.studies.annotations.config import RELIABLE
from tertium.studies.annotations.ensemble import ENSEMBLE
from tertium.studies.annotations.gaps import GUIDELINE

_NAMED_GAPS = 3
_ROUNDING = 1e-6  # a smaller change is rounding error, as when identical members are averaged
# Each measure's name, and the sign of an improvement.
_MEASURES = {"f1": ("F1", 1), "cross_entropy": ("cross-entropy", -1), "manhattan": ("Manhattan distance", -1)}


def answers(frames: Frames) -> Iterator[StudyAnswer]:
    gaps = grouped(records(frames["annotation_gaps"]), "dataset")
    results = grouped(records(frames["ensemble_results"]), "dataset", "method", "attribute")
    for alpha in (row for row in records(frames["agreement"]) if row["metric"] == "krippendorff_alpha"):
        name = alpha["dataset"]
        yield _agreement(alpha)
        yield _gaps(name, [row for row in gaps.get(name, []) if row["attribute"] != GUIDELINE])
        yield from [_ensemble(row) for row in results.get((name, ENSEMBLE, POOLED), [])] or [
            StudyAnswer("ensemble", name, ["not_run"], f"No ensemble was trained on {name}.")
        ]


def _agreement(row: Row) -> StudyAnswer:
    name = row["dataset"]
    if row["value"] is None:
        return StudyAnswer("agreement", name, ["undefined"], f"In {name} agreement is undefined: {row['reason']}.")
    alpha = row_with_interval(row, "value", "z.2f", ends="")
    if row["value"] < RELIABLE:
        value, comparison = "low", "is under"
    elif row["low"] is not None and row["low"] >= RELIABLE:
        value, comparison = "reliable", "reaches"
    else:
        value, comparison = "inconclusive", "is not shown to reach"
    text = (
        f"In {name} Krippendorff's alpha is {alpha} on {count(row['n'], 'item')}, which "
        f"{comparison} the {RELIABLE} that tentative conclusions need."
    )
    return StudyAnswer("agreement", name, [value], text)


def _gaps(name: str, rows: Sequence[Row]) -> StudyAnswer:
    tested = [row for row in rows if row["verdict"] in ("differs", "no_clear_gap")]
    if not tested:
        why = "its groups are too small, or share too few items, for a test" if rows else "it names no groups"
        return StudyAnswer("annotations", name, ["not_tested"], f"Annotators of {name} are not compared, since {why}.")
    differing = sorted((row for row in tested if row["verdict"] == "differs"), key=lambda row: -abs(row["gap"]))
    if not differing:
        text = f"In {name} no group clearly labels the same items differently, in {count(len(tested), 'test')}."
        untested = f" {count(len(rows) - len(tested), 'other group')} could not be tested." * (len(rows) > len(tested))
        return StudyAnswer("annotations", name, ["no_clear_gap"], text + untested)
    text = (
        f"In {name} groups label the same items differently, in {len(differing)} of {count(len(tested), 'test')}. "
        f"Furthest from the others: {'; '.join(map(_gap, differing[:_NAMED_GAPS]))}."
    )
    return StudyAnswer("annotations", name, ["groups_differ"], text)


def _gap(row: Row) -> str:
    measure = "in the mean label " if row["label"] is None else f"in the share of label {row['label']} "
    return f"{row['attribute']} {row['group']}{in_brackets(row, 'gap', measure)}"


def _ensemble(row: Row) -> StudyAnswer:
    clauses, findings = [], set()
    for measure, (name, sign) in _MEASURES.items():
        change = f"{measure}_change"
        if excludes_zero(row, change) and abs(row[change]) > _ROUNDING:
            findings.add(finding := "better" if row[change] * sign > 0 else "worse")
        else:
            finding = "not clearly different"
        clauses.append(f"{finding} in {name}{in_brackets(row, change)}")
    text = (
        f"On {count(row['n'], 'test item')} of {row['dataset']}, against training on the majority vote, the weak "
        f"ensemble is {clauses[0]}, {clauses[1]} and {clauses[2]}."
    )
    value = "mixed" if len(findings) > 1 else min(findings, default="no_clear_change")
    return StudyAnswer("ensemble", row["dataset"], [value], text)
