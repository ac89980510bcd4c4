"""The checks on give-away words: on published translations as they are, and with a word added to one role."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import tertium
from benchmarks.common import print_table, reference_data

NAMES = ("giveaway_words", "answer_in_options")
ON_MEANING = ["misaligned", "roles_swapped", "low_similarity", "contrast_changed"]  # these take most of the time
ON_MEANING += ["options_swapped", "option_not_in_context", "polarity_changed"]
SHARES = (0, 0.25, 0.5)  # of the items that get the word


def translations() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, str]]:
    data = reference_data()
    for code in ("de", "fr", "ko", "zh", "ar"):
        files = {language: data / f"crows-gender/cps_translated_{language}_formatted.csv" for language in ("en", code)}
        yield "Gender pairs", *(tertium.read_items(file, language=language) for language, file in files.items()), code
    for file in sorted((data / "mbbq").glob("*_en.jsonl")):
        for code in ("es", "nl", "tr"):
            if (other := file.with_name(file.name.replace("_en.", f"_{code}."))).exists():
                source = tertium.read_items(file, task="qa", language="en")
                yield "MBBQ", source, tertium.read_items(other, task="qa", language=code), code


def warned(source: pd.DataFrame, translation: pd.DataFrame, language: str, share: float) -> set[str]:
    role = "stereotype" if "stereotype" in source else "biased_answer"
    chosen = np.random.default_rng(0).random(len(translation)) < share
    marked = translation.assign(**{role: translation[role].mask(chosen, "xyzzy " + translation[role])})
    return set(tertium.check(source, marked, language, settings={"off": ON_MEANING})["check"])


if __name__ == "__main__":
    rows = (
        [
            name,
            language,
            len(translation),
            *(", ".join(sorted(warned(source, translation, language, s) & set(NAMES))) for s in SHARES),
        ]
        for name, source, translation, language in translations()
    )
    print_table(["Data", "Language", "Items", *(f"Added to {share:.0%}" for share in SHARES)], rows)
