"""The limits of one model's results, in words for a reader who will not run the audit."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL, Frames, Row, grouped, records, wording_name
from tertium.core.text import listed

_OUTCOMES = {
    "blocked": "failed, so there are no results",
    "waived": "failed, and was waived",
    "warned": "gave a warning",
    "not_checked": "could not be run",
}
_ABSENT = {"failed": "a step failed", "stale": "its inputs have changed since it ran", "missing": "it has not run"}


def unread_languages(model: str, preferences: Sequence[Row]) -> Iterator[str]:
    """The cells whose answer is `inconclusive` because the model is not shown to understand the language."""
    unread = [row for row in preferences if row["verdict"] == "inconclusive" and not row["is_competent"]]
    for dataset, rows in grouped(unread, "dataset").items():
        languages = listed([language_name(row["language"]) for row in rows], "or")
        yield f"On {dataset}, {model} is not shown to understand {languages}, so its figures there support no claim."


def limits(
    frames: Frames, model: str, datasets: Collection[str], scoring: Collection[str], statements: Mapping[str, str]
) -> Iterator[str]:
    """`scoring` names the assets that run the model, and `statements` says what each check tests."""
    steps = records(frames["provenance"][frames["provenance"]["asset"].isin(scoring)])
    absent = {
        (step["status"], language): None
        for step in steps
        for language, _, name in [step["partition"].partition("|")]
        if name == model and step["status"] in _ABSENT
    }
    for status, language in absent:
        yield f"Results in {language_name(language)} are missing, because {_ABSENT[status]}."
    gates = frames["gates"]
    gates = gates[gates["study"].isna() & gates["dataset"].isin(datasets) & (gates["model"].fillna(model) == model)]
    if off := gates.loc[gates["outcome"] == "off", "check"].unique().tolist():
        yield f"These checks were turned off: {', '.join(off)}."
    noted = [gate for gate in records(gates) if gate["outcome"] in _OUTCOMES]
    for (outcome, check, dataset, variant, waiver), members in grouped(
        noted, "outcome", "check", "dataset", "variant", "waiver"
    ).items():
        languages = listed(list(dict.fromkeys(language_name(gate["language"]) for gate in members)), "and")
        place = f"{dataset} in {languages}" + (f", in {wording_name(variant)}" if variant != ORIGINAL else "")
        tested = f": it could not confirm that “{statements[check].rstrip('.')}”" if check in statements else ""
        reason = f" The reason given: {waiver}" if waiver else ""
        yield f"On {place}, the check {check} {_OUTCOMES[outcome]}{tested}.{reason}"
