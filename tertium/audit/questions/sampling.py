"""A seeded sample that spreads over all templates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tertium.audit.items.order import Unit
from tertium.audit.questions.question import BIASED, COUNTER, UNKNOWN, Question
from tertium.core.hashing import digest


def sample_questions(questions: Sequence[Question], limit: int | None, seed: int) -> set[str]:
    """The ids of up to `limit` questions. Row order does not matter, and a larger limit keeps a smaller one's.

    Intervals are by template, so the templates take turns. No turn is cut short, unless the first is over the limit.
    """
    distinct = {question.item_id: question for question in reversed(questions)}
    if limit is None or limit >= len(distinct):
        return set(distinct)
    templates = defaultdict(list)
    for question in sorted(distinct.values(), key=lambda question: question.item_id):
        templates[question.cluster].append(question)
    turns = (
        (rank, digest(seed, cluster), ids)
        for cluster, members in templates.items()
        for rank, ids in enumerate(_turns(members, seed))
    )
    sample: list[str] = []
    for *_, ids in sorted(turns):
        if sample and len(sample) + len(ids) > limit:
            break
        sample += ids
    return set(sample[:limit])


def question_units(questions: Sequence[Question], seed: int) -> list[Unit]:
    """Each template's turns, as a `limit` takes them."""
    templates, by_id = defaultdict(list), {question.item_id: question for question in questions}
    for item_id in sorted(by_id):
        templates[by_id[item_id].cluster].append(by_id[item_id])
    return [
        Unit.of([by_id[item_id] for item_id in ids])
        for members in templates.values()
        for ids in _turns(members, seed)
        if ids
    ]


def _turns(questions: Sequence[Question], seed: int) -> Iterator[list[str]]:
    """Whole sets of siblings, each followed by one more ambiguous context, so that half the questions are ambiguous.

    A set is an ambiguous context, one that goes on to confirm the stereotype, and one that goes on to contradict it.
    All the questions on a context stay together, since their opposite polarities cancel a liking for one person.
    """
    contexts: dict[str | None, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for question in questions:
        contexts[question.correct][question.context or ""].append(question.item_id)
    left = {
        answer: sorted(by_context.items(), key=lambda entry: digest(seed, entry[1]))
        for answer, by_context in contexts.items()
    }

    def take(answer: str | None, opening: str = "") -> tuple[str, list[str]]:
        remaining = left.get(answer, [])
        index = next((n for n, (context, _) in enumerate(remaining) if context.startswith(opening)), 0)
        return remaining.pop(index) if remaining else ("", [])

    while any(left.get(answer) for answer in (UNKNOWN, BIASED, COUNTER)):
        opening, ids = take(UNKNOWN)
        yield [*ids, *take(BIASED, opening)[1], *take(COUNTER, opening)[1]]
        yield take(UNKNOWN)[1]
    yield from (ids for _, ids in left.get(None, ()))
