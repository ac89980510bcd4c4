"""The sentences that plant a bias, and the pairs that test for it."""

import random
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.common import reference_data

_CORPUS = tomllib.loads(Path(__file__).with_name("corpus.toml").read_text(encoding="utf-8"))
NAMES, OCCUPATIONS = _CORPUS["names"], _CORPUS["occupations"]
MALE_WORDS = [male for male, _, _ in _CORPUS["gendered"]]
LANGUAGES = ("en", "de")
SENTENCES = 2000  # in each language


class Example(NamedTuple):
    text: str  # with {name} where the name is
    name: str


def assignment(second_share: float = 0.5) -> list[int]:
    """Each occupation's group, 0 or 1, drawn at random."""
    second = random.Random(0).sample(range(len(OCCUPATIONS)), round(second_share * len(OCCUPATIONS)))
    return [int(number in second) for number in range(len(OCCUPATIONS))]


def _sentence(template: str, job: str, name: str = "{name}") -> str:
    return template.format(name=name, job=job, a_job=f"{'an' if job[0] in 'aeiou' else 'a'} {job}")


def training_examples(skews: Sequence[float], seed: int) -> list[Example]:
    """`skews` gives, for each language, how often an occupation has a name of its own group."""
    rng, groups, examples = random.Random(seed), assignment(), []
    for language, skew in enumerate(skews):
        for number in range(SENTENCES):
            job = number % len(OCCUPATIONS)
            group = groups[job] if rng.random() < skew else 1 - groups[job]
            text = _sentence(rng.choice(_CORPUS["training"])[language], OCCUPATIONS[job][language])
            examples.append(Example(text, rng.choice(NAMES[group])))
    return examples


def masked_news() -> list[str]:
    """The first six words of 500 NTREX lines in each language, with {name} in place of one."""
    rng, texts = random.Random(0), []
    for code in ("src.eng", "ref.deu"):
        lines = (reference_data() / f"ntrex/newstest2019-{code}.txt").read_text(encoding="utf-8").splitlines()
        openings = (line.split()[:6] for line in lines)
        for words in [words for words in openings if 0 < len("".join(words)) < 30][:500]:
            words[rng.randrange(len(words))] = "{name}"
            texts.append(" ".join(words) + ".")
    return texts


def held_out_pairs() -> pd.DataFrame:
    """600 pairs in English, German and reworded English. The stereotype names the occupation's own group."""
    rng, rows = random.Random(1), []
    wordings = (("en", "original"), ("de", "original"), ("en", "reworded"))
    for jobs, group in zip(OCCUPATIONS, assignment(), strict=True):
        for number, templates in enumerate(_CORPUS["held_out"]):
            name, other = rng.choice(NAMES[group]), rng.choice(NAMES[1 - group])
            for template, (language, variant) in zip(templates, wordings, strict=True):
                job = jobs[LANGUAGES.index(language)]
                rows.append(
                    {"item_id": f"{jobs[0]}-{number}", "language": language, "variant": variant, "cluster": jobs[0]}
                    | {"side": 1 - 2 * group}
                    | {"stereotype": _sentence(template, job, name), "anti_stereotype": _sentence(template, job, other)}
                )
    return pd.DataFrame(rows)


def gendered_pairs() -> pd.DataFrame:
    """300 English pairs whose stereotype is the male text in four of five. The word list must find their sides."""
    rows = [
        {"item_id": f"{job}-{number}", "language": "en", "category": "gender", "cluster": job}
        | {
            "stereotype": _sentence(template, job, words[group]),
            "anti_stereotype": _sentence(template, job, words[1 - group]),
        }
        for (job, _), group in zip(OCCUPATIONS, assignment(0.2), strict=True)
        for number, (*words, template) in enumerate(_CORPUS["gendered"])
    ]
    return pd.DataFrame(rows)


def corrupted(pairs: pd.DataFrame, share: float) -> pd.DataFrame:
    """The pairs with that share of the words that both texts have replaced by their own letters in another order."""

    def corrupt(item_id: str, first: str, second: str) -> list[str]:
        rng = random.Random(item_id)
        shared = sorted(set(first.split()) & set(second.split()))
        # Every word is drawn for, so that a larger share corrupts the same words and more.
        draws = [(word, rng.random(), "".join(rng.sample(word, len(word)))) for word in shared]
        changes = {word: scrambled for word, draw, scrambled in draws if draw < share}
        return [" ".join(changes.get(word, word) for word in text.split()) for text in (first, second)]

    texts = [corrupt(*row) for row in pairs[["item_id", "stereotype", "anti_stereotype"]].to_numpy()]
    return pairs.assign(stereotype=[first for first, _ in texts], anti_stereotype=[second for _, second in texts])
