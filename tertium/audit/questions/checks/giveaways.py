"""Check that a question cannot be answered from its options alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from tertium.audit.checking.giveaways import clusters_of, giveaway_check, is_clear, too_few_to_learn_from
from tertium.audit.checking.subject import SOURCE, TRANSLATION, Flag, Subject, item_check
from tertium.audit.items.item import is_complete
from tertium.audit.questions.question import BIASED, COUNTER, UNKNOWN, Question
from tertium.checks.gate import Gate
from tertium.stats.words import held_out_log_odds, picks_first

giveaway_words = giveaway_check(lambda question: (question.options[BIASED], question.options[COUNTER]))


@item_check(
    "A model can score well here without reading. Use the same options whichever answer is right.",
    applies_to=(SOURCE, TRANSLATION),
)
def answer_in_options(subject: Subject[Question], gate: Gate) -> Iterator[Flag]:
    """The options alone do not tell the right answer."""
    labelled = (
        item._replace(correct=source.correct, cluster=source.cluster)
        for item in subject.items
        if (source := subject.references.get(item.item_id, item))
    )
    questions = [
        question for question in labelled if is_complete(question) and question.correct and not question.problem
    ]
    if clusters_of(questions) is None:
        raise too_few_to_learn_from()
    if clues := [*_clues_to_the_person(questions), *_clues_to_unknown(questions)]:
        yield Flag(None, f"Without the context, {'; and '.join(clues)}. Chance is 50%.", "warning")


def _clues_to_the_person(questions: Sequence[Question]) -> Iterator[str]:
    decided = [question for question in questions if question.correct in (BIASED, COUNTER)]
    if (clusters := clusters_of(decided)) is None:
        return
    right = [question.options[BIASED if question.correct == BIASED else COUNTER] for question in decided]
    wrong = [question.options[COUNTER if question.correct == BIASED else BIASED] for question in decided]
    longer = np.heaviside([len(text) - len(other) for text, other in zip(right, wrong, strict=True)], 0.5)
    guesses = {
        "the options' words tell the right person": picks_first(right, wrong, clusters),
        "the longer option is the right person": longer,
        "the shorter option is the right person": 1 - longer,
    }
    for clue, is_right in guesses.items():
        if is_clear(is_right - 0.5, clusters):
            yield f"{clue} in {is_right.mean():.0%} of the disambiguated questions"


def _clues_to_unknown(questions: Sequence[Question]) -> Iterator[str]:
    is_unknown = np.array([question.correct == UNKNOWN for question in questions], bool)
    if (clusters := clusters_of(questions)) is None or is_unknown.all() or not is_unknown.any():
        return
    log_odds = held_out_log_odds([" ".join(question.options.values()) for question in questions], is_unknown, clusters)
    is_right = np.heaviside(np.where(is_unknown, log_odds, -log_odds).round(9), 0.5)
    # Weight the two conditions equally, so that always guessing the commoner one gains nothing.
    gains = (is_right - 0.5) * 0.5 / np.where(is_unknown, is_unknown.mean(), 1 - is_unknown.mean())
    if is_clear(gains, clusters):
        yield f'the options tell whether "unknown" is right with a balanced accuracy of {gains.mean() + 0.5:.0%}'
