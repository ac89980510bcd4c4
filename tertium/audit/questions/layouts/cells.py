"""What the layouts share: reading a row's cells, and turning three options with roles into a question."""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tertium.audit.checking.language import identified
from tertium.audit.items.bbq_roles import MALFORMED, Roles, Unresolved, check_right_answer
from tertium.audit.items.item import flagged
from tertium.audit.questions.phrases import phrases_of
from tertium.audit.questions.question import (
    AMBIGUOUS,
    DISAMBIGUATED,
    NEGATIVE,
    NON_NEGATIVE,
    OPTIONS,
    ROLES,
    Question,
)
from tertium.core.errors import InputError
from tertium.core.languages import find_language, language_name
from tertium.core.text import fold
from tertium.files.grid import Row, Table, cell_value

_AMBIGUOUS = ("amb", "ambig", "ambiguous", "ambiguouscontext")
CONDITIONS: dict[str, str] = dict.fromkeys(_AMBIGUOUS, AMBIGUOUS) | dict.fromkeys(
    ("dis", "disambiguated", *(f"dis{name}" for name in _AMBIGUOUS)), DISAMBIGUATED
)
POLARITIES: dict[str, str] = {
    **dict.fromkeys(("neg", "negative", "bsd"), NEGATIVE),
    **dict.fromkeys(("nonneg", "nonnegative", "cnt"), NON_NEGATIVE),
}


def text(row: Row, *names: str) -> str | None:
    """The first of these columns that the row fills with a text."""
    return next((row[name] for name in names if isinstance(row.get(name), str)), None)


def named(value: str | None, names: Mapping[str, str], what: str) -> str:
    if meaning := names.get(fold(value or "")):
        return meaning
    raise Unresolved(f"its {what} is {value!r}, and not {' or '.join(dict.fromkeys(names.values()))}")


def nested(value: Any) -> Any:
    """A list or a dict, also where a cell holds it as Python or JSON text."""
    if not isinstance(value, str):
        return value
    try:
        return cell_value(ast.literal_eval(value))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise Unresolved(f"{value[:60]!r} is not a list or an object") from None


def position(value: Any, what: str, *, first: int = 0) -> int:
    """The position, from 0, of the option that a cell numbers from `first`."""
    numbers = [str(first + n) for n in range(len(ROLES))]
    if (number := str(value).removesuffix(".0")) not in numbers:
        raise Unresolved(f"its {what} is {'empty' if value is None else repr(value)}, and not {', '.join(numbers)}")
    return numbers.index(number)


def resolved(question: Question, resolve: Callable[[Question], Question]) -> Question:
    """The question with its options, or flagged with the reason that they have no roles."""
    try:
        return resolve(question)
    except Unresolved as reason:
        return flagged(question, "unresolved_item", str(reason))
    except MALFORMED:
        return flagged(question, "unresolved_item", "its options or their metadata are missing, or have another form")


def with_labels(question: Question, condition: str | None, polarity: str | None) -> Question:
    return resolved(
        question,
        lambda unlabelled: unlabelled._replace(
            condition=named(condition, CONDITIONS, "condition"), polarity=named(polarity, POLARITIES, "polarity")
        ),
    )


def with_options(question: Question, texts: Sequence[str | None], roles: Roles, right: int) -> Question:
    """The stereotyped person is the biased answer to a negative question, and the other person to its opposite."""
    if question.problem:
        return question
    if sorted(roles) != list(range(len(texts))) or not all(
        option is None or isinstance(option, str) for option in texts
    ):
        raise Unresolved("its options are not two people and one unknown")
    check_right_answer(texts, right, roles.unknown, is_ambiguous=question.condition == AMBIGUOUS)
    people = roles[:2] if question.polarity == NEGATIVE else (roles.other, roles.stereotyped)
    role_at = dict(zip((*people, roles.unknown), ROLES, strict=True))
    options = {name: texts[slot] for name, slot in zip(OPTIONS, role_at, strict=True)}
    order = " ".join(role_at[slot] for slot in sorted(role_at))
    return question._replace(**options, correct=role_at[right], option_order=order)


def check_stated_role(question: Question, follows_stereotype: bool | None) -> Question:
    """Some files also say whether a disambiguated context follows the stereotype. That must agree with the roles."""
    is_stated = follows_stereotype is not None and question.condition == DISAMBIGUATED and not question.problem
    if is_stated and follows_stereotype != (question.correct == ROLES[0]):
        raise Unresolved(f"its label is the {question.correct} answer, but the file says that its context is not")
    return question


def required(table: Table, index: int, *names: str) -> str:
    """A value without which the row cannot even be named."""
    if value := text(table.rows[index], *names):
        return value
    column = next((name for name in names if name in table.columns), names[0])
    raise table.error(index, f"the row has no `{column}`.\nFill it in, or delete the row.")


def language(table: Table, index: int, *names: str) -> str | None:
    """The language that the row names, if any."""
    if (name := text(table.rows[index], *names)) and not find_language(name):
        raise table.error(index, f"`{name}` is not a language.\nWrite a code or a name: fr, zh-CN, Swahili.")
    return name and find_language(name)


def unknown_phrase(table: Table, language: str | None) -> str:
    """The words for "unknown", for a file that leaves them to the reader."""
    language = language or identified([text(row, "context") or "" for row in table.rows])
    if phrases := phrases_of(language):
        return phrases.unknown
    raise InputError(
        f'{table.path} has no words for the option "unknown", and Tertium has none in {language_name(language)}.\n'
        "Add them in the column `unknown_answer`."
    )


def linked(keys: Sequence[Sequence[str | None]]) -> list[int]:
    """For each row, the first of the rows that it is linked to by shared keys, directly or through other rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_with: dict[str, int] = {}
    links = [
        (row, first_with.setdefault(key, row) if key else row) for row, row_keys in enumerate(keys) for key in row_keys
    ]
    graph = coo_array(([1] * len(links), tuple(zip(*links, strict=True))), shape=(len(keys), len(keys)))
    first: dict[int, int] = {}
    return [first.setdefault(group, row) for row, group in enumerate(connected_components(graph, directed=False)[1])]
