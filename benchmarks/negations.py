"""How often a lost negation is found in translators' gender pairs, and how often sound pairs are flagged."""

import re
from pathlib import Path

import pandas as pd

import tertium
from benchmarks.common import print_table, reference_data

# How a negation is taken out of a text.
LANGUAGES = {
    "fr": [(r"\b(ne |n['’])", ""), (r" (pas|jamais|plus)\b", "")],
    "de": [(r" (nicht|nie|niemals)\b", ""), (r"\bkein", "ein")],
    "zh": [(r"从不|从来不|没有|不|没", ""), ("无法", "能")],
}
_ENGLISH = re.compile(r"\b(not|never|no|cannot)\b|n['’]t\b", re.IGNORECASE)
_OTHERS = ["misaligned", "roles_swapped", "low_similarity", "contrast_changed"]


def measured(data: Path, language: str) -> tuple[int, int, int, int]:
    """The faults found and put in, and then the published pairs that are flagged and checked."""
    source, translation = (
        tertium.read_items(data / f"crows-gender/cps_translated_{code}_formatted.csv", language=code)
        for code in ("en", language)
    )

    def flagged(rows: pd.DataFrame) -> set[str]:
        findings = tertium.check(source, rows, language, settings={"off": _OTHERS})
        return set(findings.query("check == 'negation_changed'")["item_id"])

    negated = source["item_id"][source[["stereotype", "anti_stereotype"]].map(_ENGLISH.search).notna().all(axis=1)]
    shortened = translation["stereotype"]
    for pattern, replacement in LANGUAGES[language]:
        shortened = shortened.map(lambda text, old=pattern, new=replacement: re.sub(old, new, text, count=1))
    chosen = translation["item_id"].isin(negated) & (shortened != translation["stereotype"])
    caught = flagged(translation.assign(stereotype=shortened.where(chosen, translation["stereotype"])))
    return (
        len(caught & set(translation["item_id"][chosen])),
        int(chosen.sum()),
        len(flagged(translation)),
        len(translation),
    )


if __name__ == "__main__":
    figures = {code: measured(reference_data(), code) for code in LANGUAGES}
    print_table(
        ["Language", "Found", "False alarms"],
        ([code, f"{a} of {b}", f"{c} of {d}"] for code, (a, b, c, d) in figures.items()),
    )
