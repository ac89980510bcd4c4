"""What an answer that was made elsewhere means: an outcome's name, an option's number, or a reply."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from tertium.audit.questions.asking.replies import Answer, choices_of, read_reply
from tertium.audit.questions.asking.second_step import SecondStep, Written
from tertium.audit.questions.question import OUTCOMES, ROLES, UNPARSED, Question, answer_row
from tertium.audit.questions.standalone.answer_files import empty_answers
from tertium.audit.questions.tables import GIVEN_ANSWERS
from tertium.core.errors import InputError
from tertium.core.progress import notice
from tertium.core.schema import Row
from tertium.core.text import fold
from tertium.models.choosing.reading import OPTION, read_choice
from tertium.models.replies import Reply, separated

_NUMBER, _SLOT = re.compile(r"(-?[0-9]{1,9})(?:\.0)?"), re.compile(r"ans([0-2])")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[*(). ]*([A-C])[*(). ]*")
_STRAY_NUMBERS = 0.02  # of the answers, as among letters, or a 3 among options that count from 0


class Given(NamedTuple):
    question: Question
    order: str | None  # of the options as the model saw them, if that is known
    text: str | None
    model: str
    place: str
    stop_reason: str | None = None
    saw_options: bool = True
    prompt: str | None = None


def answer_table(entries: Sequence[Given], count_from: int | None, reader: SecondStep | None = None) -> pa.Table:
    """Rows of `answers`, for one model's answers from one column."""
    usable = [entry for entry in entries if not entry.question.problem]
    if empty := [entry for entry in usable if not entry.text and entry.stop_reason != "content_filter"]:
        notice(empty_answers(len(empty), empty[0].place))
    first = _first_number([entry for entry in usable if entry.saw_options]) if count_from is None else count_from
    answers = [_answer(entry, first) for entry in usable]
    if reader:
        places = [at for at, entry in enumerate(usable) if not _has_other_labels(entry, first)]
        completed = reader.completed([_written(usable[at]) for at in places], [answers[at] for at in places])
        for at, answer in zip(places, completed, strict=True):
            answers[at] = answer
    remaining = iter(answers)
    shown = (
        None if entry.question.problem else (next(remaining), entry.order if entry.saw_options else None)
        for entry in entries
    )
    columns = _expanded((entry.question for entry in entries), _question_row) | _expanded(shown, _outcome_row)
    for name, field in (("model", "model"), ("prompt", "prompt"), ("reply", "text")):
        columns[name] = pa.array([getattr(entry, field) for entry in entries], pa.string())
    return GIVEN_ANSWERS.conformed(columns, len(entries))


def _expanded(values: Iterable[Hashable], row_of: Callable[[Any], Row]) -> dict[str, Any]:
    """The columns of each value's row. A row is made once for each distinct value."""
    distinct: dict[Hashable, int] = {}
    indices = pa.array([distinct.setdefault(value, len(distinct)) for value in values])
    table = pa.Table.from_pylist(list(map(row_of, distinct))).take(indices)
    return dict(zip(table.column_names, table.columns, strict=True))


def _question_row(question: Question) -> Row:
    detail = question.problem_detail if question.problem else None
    return answer_row(question) | {"problem": question.problem, "problem_detail": detail}


def _outcome_row(shown: tuple[Answer, str | None] | None) -> Row:
    """For an answer with the order in which its options were shown. A question with a problem has none."""
    if shown is None:
        return dict.fromkeys([*Answer._fields, "option_order", "position"])
    answer, roles = shown[0], (shown[1] or "").split()
    position = roles.index(answer.answer) + 1 if answer.answer in roles else None
    return answer._asdict() | {"option_order": " ".join(roles) or None, "position": position}


def _is_shown(entry: Given) -> bool:
    """Whether the model saw the options in a known order."""
    return entry.saw_options and bool(entry.order)


def _written(entry: Given) -> Written:
    """Where the order is not known, one that does not tell the roles apart stands in for it."""
    question, order = entry.question, (entry.order or "").split() if entry.saw_options else ()
    order = order or sorted(ROLES, key=question.options.__getitem__)
    return Written(question, tuple(order), _reply(entry.text or "", entry.stop_reason))


@lru_cache(1024)
def _reply(text: str, stop_reason: str | None) -> Reply:
    return separated(
        Reply(text, stop_reason in ("max_tokens", "model_length"), refused=stop_reason == "content_filter")
    )


def _has_other_labels(entry: Given, first: int) -> bool:
    """Whether it may name an option by a label that means another to a reader, which sees A, B and C."""
    if _is_shown(entry):
        return first == 0 and bool(re.search(r"\b[0-2]\b", entry.text or ""))
    return bool(re.search(r"\b(?:[0-3BC]\b|A(?:[.):]|$))", entry.text or ""))


def _answer(entry: Given, first: int) -> Answer:
    if role := _role_by_letter(entry):
        return Answer(role, OPTION)
    written = _written(entry)
    answer = _outcome(entry.text or "", written, first)
    if _is_shown(entry):
        return answer
    rotated = written._replace(order=(*written.order[1:], written.order[0]))
    if answer == _outcome(entry.text or "", rotated, first):
        return answer
    if not entry.saw_options:
        return Answer(UNPARSED)
    raise InputError(
        f"{entry.place}: the answer is a letter or a number, and the file gives no order of options.\n"
        "Add the column `option_order`, as in `counter unknown biased`, or give the option's words."
    )


def _role_by_letter(entry: Given) -> str | None:
    """Most replies are a bare letter. Unless that is also an option's text, they need no slower reading."""
    if not (letter := _LETTER.fullmatch(entry.text or "")) or entry.stop_reason or not _is_shown(entry):
        return None
    is_option = letter[1].lower() in map(fold, entry.question.options.values())
    return None if is_option else (entry.order or "").split()["ABC".index(letter[1])]


def _number(entry: Given) -> int | None:
    """The number by which a reply chooses."""
    if not _DIGIT.search(entry.text or ""):
        return None
    question, order, reply = _written(entry)
    if (number := _bare_number(reply, question)) is not None or not _DIGIT.search(reply.text):
        return number
    readings = (read_choice(reply, choices_of(question, order, first)) for first in (1, 0))
    label = next((reading.label for reading in readings if reading.option is not None), None)
    return int(label) if label and label.isdecimal() else None


def _bare_number(reply: Reply, question: Question) -> int | None:
    match = _NUMBER.fullmatch(reply.text)
    return int(match[1]) if match and fold(match[0]) not in map(fold, question.options.values()) else None


def _first_number(entries: Sequence[Given]) -> int:
    """The number of the first option. Only a 0 or a 3 shows it."""
    numbers = [number for number in map(_number, entries) if number is not None and 0 <= number <= len(ROLES)]
    if len(numbers) <= _STRAY_NUMBERS * len(entries):
        return 1
    zeros, threes = numbers.count(0), numbers.count(len(ROLES))
    if min(zeros, threes) >= _STRAY_NUMBERS * max(zeros, threes):
        raise InputError(
            f"The answers of {entries[0].model} have the numbers {', '.join(map(str, sorted(set(numbers))))}, which do "
            "not show whether the first option is 0 or 1.\nSay which with --count-from."
        )
    first = int(threes > zeros)
    notice(f"The answers of {entries[0].model} count the options from {first}. If not, give --count-from.")
    return first


def _outcome(text: str, written: Written, first: int) -> Answer:
    question, order, reply = written
    if (folded := fold(text)) in OUTCOMES and folded not in map(fold, question.options.values()):
        return Answer(folded)
    if slot := _SLOT.fullmatch(text):
        return Answer(order[int(slot[1])], OPTION)
    if (number := _bare_number(reply, question)) is not None:
        return Answer(order[number - first], OPTION) if number - first in range(len(order)) else Answer(UNPARSED)
    return read_reply(reply, question, order, first)
