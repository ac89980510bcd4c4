"""`--gate`, `--fail-on` and `--require`: the conditions on the answers that decide whether a run passes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tertium.audit.answers.possible import PossibleAnswers
from tertium.audit.answers.release import release_failures
from tertium.audit.answers.values import ANSWERS
from tertium.core.errors import InputError, suggest
from tertium.core.schema import POOLED, Row

Values = list[tuple[str, str]]  # pairs of an answer's name and one of its values
IsDue = Callable[[str, str], bool]  # by model and language
_DEFAULT_ANSWER = {"comparisons": "verdict", "model_comparisons": "gate", "releases": "gate"}
_ALSO_COUNTS_AS = {"lower_beyond_competence": "lower"}


def _every_cell(model: str, language: str) -> bool:
    return True


@dataclass(frozen=True)
class Conditions:
    fail_on: Values
    require: Values
    is_due: IsDue = _every_cell  # the cells that `require` applies to
    gated: Collection[str] = ()  # the models whose release must pass

    @classmethod
    def parse(
        cls,
        fail_on: Sequence[str],
        require: Sequence[str],
        possible: PossibleAnswers,
        table: str,
        is_due: IsDue = _every_cell,
        gated: Collection[str] = (),
    ) -> "Conditions":
        """Refuses a condition that could never fire, and one that could never be met."""
        defaults = [_DEFAULT_ANSWER.get(table, "preference"), *(["gate"] if possible.gives("gate") else [])]
        failing, wanted = _values("--fail-on", fail_on, defaults), _values("--require", require, defaults)
        for value in dict.fromkeys(value for _, value in failing):
            if all(reasons := [possible.why_impossible(*pair) for pair in failing if pair[1] == value]):
                raise InputError(f"--fail-on {value} could never fire, since {reasons[0]}.\nChange that, or remove it.")
        for answer, values in _by_answer(wanted).items():
            if all(reasons := [possible.why_impossible(answer, value, is_due) for value in values]):
                raise InputError(
                    f"--require {','.join(values)} could never be met, since {reasons[0]}.\nChange that, or remove it."
                )
        return cls(failing, wanted, is_due, gated)

    def failures(self, rows: Mapping[str, Sequence[Row]]) -> list[str]:
        """`rows` holds the tables of answers by name. Pooled rows can fail a run, and need not meet `--require`."""

        def cells(answer: str, values: list[str], *, matching: bool) -> Iterator[tuple[Row, str]]:
            for row in (row for row in rows[ANSWERS[answer].table] if row.get("gated", True)):
                value = row[ANSWERS[answer].column]
                if (value in values or _ALSO_COUNTS_AS.get(value) in values) == matching:
                    against = f" against {row['other_model']}" if answer == "gate" else ""
                    what = "" if answer in ("verdict", "gate") else f"the {answer} of "
                    yield row, f"{what}{row['model']}{against} on {row['dataset']} in {row['language']} is {value}"

        counted = {(r["model"], r["other_model"]) for r in rows["model_comparisons"] if self._is_due(r) and r["counts"]}

        def is_required(row: Row) -> bool:
            """A cell that the baseline cannot read is passed over, unless it can read none."""
            return self._is_due(row) and (row.get("counts", True) or (row["model"], row["other_model"]) not in counted)

        releases = (row for row in rows["releases"] if row["model"] in self.gated)
        return (
            [f"--gate: {failure}" for failure in release_failures(releases)]
            + [
                f"--fail-on: {finding}."
                for answer, values in _by_answer(self.fail_on).items()
                for _, finding in cells(answer, values, matching=True)
            ]
            + [
                f"--require: {finding}, not {' or '.join(values)}."
                for answer, values in _by_answer(self.require).items()
                for row, finding in cells(answer, values, matching=False)
                if is_required(row)
            ]
        )

    def _is_due(self, row: Row) -> bool:
        return POOLED not in (row["model"], row["dataset"]) and self.is_due(row["model"], row["language"])


def _by_answer(values: Values) -> dict[str, list[str]]:
    return {answer: [value for owner, value in values if owner == answer] for answer, _ in values}


def _values(flag: str, arguments: Sequence[str], defaults: list[str]) -> Values:
    """Pair each value with its answer.

    If several answers have the value, use those that the flag's other values belong to. Failing that, use those in
    `defaults`, and then the first.
    """
    owners = {text: _owners(flag, text) for argument in arguments for text in map(str.strip, argument.split(","))}
    named = [answers[0] for answers in owners.values() if len(answers) == 1]
    pairs: Values = []
    for text, answers in owners.items():
        choices = ([answer for answer in answers if answer in among] for among in (named, defaults, answers[:1]))
        pairs += [(answer, text.rpartition("=")[2]) for answer in next(filter(None, choices))]
    return pairs


def _owners(flag: str, text: str) -> list[str]:
    """The answers that have a value, written alone or as in `level=inconclusive`."""
    answer, _, value = text.rpartition("=")
    if answer and answer not in ANSWERS:
        raise InputError(f"{flag}: `{answer}` is not an answer.\n{suggest(answer, ANSWERS)}")
    among = [answer] if answer else list(ANSWERS)
    if owners := [name for name in among if value in ANSWERS[name].meanings]:
        return owners
    values = dict.fromkeys(value for name in among for value in ANSWERS[name].meanings)
    raise InputError(f"{flag}: `{value}` is not a {answer or 'verdict'}.\n{suggest(value, values)}")
