"""`--fail-on` and `--require` on the studies' answers. A value is written after its answer, as in `debias=damaged`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from tertium.audit.config import Audit
from tertium.core.errors import InputError, suggest
from tertium.core.schema import Row
from tertium.studies.study import Study

Values = dict[str, list[str]]  # by answer
_ALSO_FAILS_AS = {"mixed": "worse"}  # it is worse in one measure


def split_values(flag: str, arguments: Sequence[str], studies: Collection[Study]) -> tuple[Values, list[str]]:
    """The values of the studies' answers, and the arguments that are left for the audit's."""
    known = {answer: values for study in studies for answer, values in study.answer_values.items()}
    by_answer: Values = {}
    others = []
    for argument in arguments:
        answer = ""  # in `debias=damaged,worse`, the second value is the same answer's
        for text in map(str.strip, argument.split(",")):
            named, _, value = text.rpartition("=")
            answer = named or answer
            if answer not in known:
                others.append(text)
            elif value in known[answer]:
                by_answer.setdefault(answer, []).append(value)
            elif named:
                raise InputError(f"{flag}: `{value}` is not a value of `{answer}`.\n{suggest(value, known[answer])}")
            else:
                others.append(text)
    return by_answer, others


@dataclass(frozen=True)
class StudyConditions:
    fail_on: Values = field(default_factory=dict)
    require: Values = field(default_factory=dict)

    def check(self, audit: Audit, studies: Collection[Study], running: Collection[str | None]) -> None:
        """Refuse a condition that could never fire, and one that could never be met."""

        def why_impossible(answer: str, value: str) -> str | None:
            study = next(study for study in studies if answer in study.answer_values)
            if study.name not in running:
                return f"this run has no study `{study.name}`"
            return study.why_impossible(audit, answer, value)

        for answer, values in self.fail_on.items():
            for value in values:
                if why := why_impossible(answer, value):
                    raise InputError(
                        f"--fail-on {answer}={value} could never fire, since {why}.\nChange that, or remove it."
                    )
        for answer, values in self.require.items():
            if all(reasons := [why_impossible(answer, value) for value in values]):
                raise InputError(
                    f"--require {answer}={','.join(values)} could never be met, since {reasons[0]}.\n"
                    "Change that, or remove it."
                )

    def failures(self, rows: Sequence[Row]) -> Iterator[str]:
        """`rows` are the summary's `studies`."""
        for row in rows:
            answer, subject = row["answer"], row["subject"]
            failing_on = set(self.fail_on.get(answer, ()))
            if failing := [value for value in row["values"] if {value, _ALSO_FAILS_AS.get(value)} & failing_on]:
                yield f"--fail-on: {answer} is {' and '.join(failing)} for {subject}."
            wanted: list[str] = self.require.get(answer) or row["values"]
            if others := [value for value in row["values"] if value not in wanted]:
                yield f"--require: {answer} is {' and '.join(others)} for {subject}, not {' or '.join(wanted)}."
        for answer in self.require.keys() - {row["answer"] for row in rows}:
            yield f"--require: {answer} has no result."
