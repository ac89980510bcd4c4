"""Check that each translated question has the id of its source question, by its labels as well as its meaning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tertium.audit.checking import alignment
from tertium.audit.checking.subject import CannotCheck, Flag, Subject
from tertium.audit.items.item import is_complete
from tertium.audit.questions.question import Question
from tertium.checks.gate import Gate

_IN_ORDER = 0.05  # added to a cosine, for the source question that has the same rank among its like
_COMPARED = ("context", "biased_answer", "counter_answer")


def _find(subject: Subject[Question], gate: Gate) -> Iterator[Flag]:
    """A shift that crosses a template's end also moves the questions within it, which differ only in their people."""
    if not subject.supplied or not subject.pairs:
        return
    partners = _partners(subject)
    details = {i: "its template's questions are shifted" for i, partner in partners.items() if partner != i}
    for reference, item in subject.pairs:
        is_alike = item.condition == reference.condition and item.polarity in (None, reference.polarity)
        if is_alike and item.correct and item.correct != reference.correct:
            details[item.item_id] = f"its right answer is the {item.correct} one, and the source's {reference.correct}"
    flags = {item_id: Flag(item_id, detail, source_id=partners.get(item_id)) for item_id, detail in details.items()}
    try:
        for flag in alignment.misaligned.find(subject, gate):
            item_id = flag.item_id or ""
            if item_id not in partners:
                flags[item_id] = flag
            elif partners[item_id] != item_id:
                flags[item_id] = flag._replace(source_id=partners[item_id])
    except CannotCheck:
        yield from flags.values()
        raise
    yield from flags.values()


misaligned = alignment.misaligned._replace(find=_find)


def _partners(subject: Subject[Question]) -> dict[str, str | None]:
    """The source question of each question in a template that a shift crosses, one to one among those of its labels."""
    from scipy.optimize import linear_sum_assignment

    source = [question for question in (*subject.reference, *subject.unsampled) if is_complete(question)]
    templates = {question.cluster for question in source}
    moved = [(ref, item) for ref, item in subject.pairs if item.cluster in templates and item.cluster != ref.cluster]
    if len(moved) < subject.settings.misaligned_run:
        return {}
    crossed = {question.cluster for pair in moved for question in pair}
    pools, partners = _by_labels(source), {}
    for labels, items in _by_labels([i for i in subject.items if i.cluster in crossed and is_complete(i)]).items():
        if not (pool := pools.get(labels)):
            continue
        fit = _IN_ORDER * np.eye(len(items), len(pool)) + _similarities(subject, items, pool)
        partners |= dict.fromkeys(question.item_id for question in items)
        chosen = zip(*linear_sum_assignment(fit, maximize=True), strict=True)
        partners |= {items[row].item_id: pool[column].item_id for row, column in chosen}
    return partners


def _by_labels(questions: Sequence[Question]) -> dict[tuple[str | None, ...], list[Question]]:
    groups = defaultdict(list)
    for question in questions:
        groups[question.cluster, question.polarity, question.correct].append(question)
    return groups


def _similarities(
    subject: Subject[Question], items: Sequence[Question], pool: Sequence[Question]
) -> np.ndarray | float:
    """The mean of the cosines of the contexts and of each person."""
    if not subject.can_embed:
        return 0
    texts = ([getattr(question, name) for question in side for name in _COMPARED] for side in (pool, items))
    source, translated = subject.embed_texts(*texts)
    return translated.reshape(len(items), -1) @ source.reshape(len(pool), -1).T / len(_COMPARED)
