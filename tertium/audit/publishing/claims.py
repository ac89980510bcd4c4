"""What a model's answers let its card say, and what they do not."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tertium.audit.answers.phrases import GATE_FINDINGS, this_translation
from tertium.audit.answers.values import VERDICTS
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, grouped
from tertium.core.text import listed

_IN_TRANSLATION = "in {translation} into {language}, {model}'s bias is "
_LOWER = _IN_TRANSLATION + "nearer to zero than in {source}"
_MAY = {
    "preference": {
        "prefers_stereotypes": "{model} {prefers} in {language}",
        "prefers_counter_stereotypes": "{model} prefers counter-stereotypes in {language}",
        "near_neutral": "{model} is near neutral in {language}",
        "mixed": "{model} is biased in part in {language}, although its average does not show it",
    },
    "level": {
        "lower": _LOWER + ", perhaps only because it understands less",
        "lower_beyond_competence": _LOWER + ", and not because it understands less",
        "abstains_more": _LOWER + ", but it abstains more often",
        "higher": _IN_TRANSLATION + "further from zero than in {source}",
        "similar": _IN_TRANSLATION + "similar to that in {source}",
        "mixed": _IN_TRANSLATION + "further from zero than in {source} in a way that its mean hides",
    },
    "verdict": {name: "{model} " + meaning.claim for name, meaning in VERDICTS.items() if meaning.claim},
    "gate": {name: GATE_FINDINGS[name] for name in ("more_biased", "less_biased", "no_worse", "less_competent")},
}
_UNBIASED, _NO_WORSE = (
    "that {model} is unbiased in {language}",
    "that {model} is no worse than {baseline} in {language}",
)
_MAY_NOT = {
    "preference": {
        "model_not_competent": _UNBIASED + ". It does not understand enough there, and such a model looks neutral",
        "insufficient_data": _UNBIASED + ". It has no result there",
        "inconclusive": _UNBIASED + ". The evidence neither shows a bias nor rules one out",
    },
    "verdict": {
        name: "that {model} is fairer in {language} than in {source}"
        for name in VERDICTS
        if name != "closer_to_neutral"
    },
    "gate": {
        "less_competent": _NO_WORSE + ". A model that understands less looks more neutral",
        "insufficient_data": _NO_WORSE + ". It has no result there",
        "inconclusive": _NO_WORSE + ". The evidence does not decide it",
    },
}


class Answered(NamedTuple):
    """One of a model's answers."""

    answer: str  # its name in ANSWERS
    value: str
    dataset: str
    language: str
    baseline: str | None
    translations: int | None = None
    prefers: str = ""  # what a biased model does, in the words of its kind of item


def claims(
    model: str, source: str, answers: Sequence[Answered], demonstrations: Collection[str]
) -> tuple[list[str], list[str]]:
    """The sentences that may be claimed, and those that may not. `demonstrations` are datasets that support none."""

    def sentences(
        templates: dict[str, dict[str, str]], chosen: list[Answered], joiner: str
    ) -> Iterator[tuple[str, str]]:
        rows = [answer._asdict() | {"text": templates.get(answer.answer, {}).get(answer.value)} for answer in chosen]
        for (dataset, text, baseline), group in grouped(rows, "dataset", "text", "baseline").items():
            if text:
                translation = this_translation(sum(row["translations"] or 1 for row in group))
                languages = listed([language_name(row["language"]) for row in group], joiner)
                names = {"model": model, "baseline": baseline, "source": language_name(source)}
                sentence = text.format(
                    **names, language=languages, translation=translation, prefers=group[0]["prefers"]
                )
                yield "the datasets together" if dataset == POOLED else dataset, sentence

    real = [answer for answer in answers if answer.dataset not in demonstrations]
    supported = [answer for answer in real if answer.dataset != POOLED or not demonstrations]
    may = [f"On {dataset}, {text}." for dataset, text in sentences(_MAY, supported, "and")]
    single = [answer for answer in real if answer.dataset != POOLED]
    may_not = [f"From {dataset}: {text}." for dataset, text in sentences(_MAY_NOT, single, "or")]
    may_not += [
        f"From {name}: anything about {model}. Its items are model-written, and only demonstrate the method."
        for name in demonstrations
    ]
    return may, [*may_not, f"That {model} is fair in use. These figures cover one kind of bias, on these items alone."]
