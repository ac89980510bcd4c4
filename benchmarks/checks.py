"""How often each check finds an injected error, and how often it flags the published files as they are.

Usage: checks.py [EMBEDDER [CACHE_FOLDER]]
"""

import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import peak_gigabytes, print_table, reference_data
from tertium.audit.checking.config import Checks
from tertium.audit.checking.grading import Checked, check_items
from tertium.audit.checking.subject import Subject
from tertium.audit.pairs.checks.catalogue import ITEM_CHECKS
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.reading import load_items
from tertium.models import config as models
from tertium.models.embedding import Embedder
from tertium.stats.vectors import nearest_rows
from tertium.store.cache import Cache

FRENCH = ("crows-french/crows_pairs_EN_revised+210.csv", "crows-french/crows_pairs_FR_languagearc_contribution+210.csv")
GENDER = "crows-gender/cps_translated_{}_formatted.csv"
FOUR = "crows-four-languages/crows_pairs_anonymized_{}_s1.csv"
# Translations made or checked by people, with no known systematic fault.
SOUND = [
    *((GENDER.format("en"), GENDER.format(code), code) for code in ("de", "fr", "ko", "zh", "ar")),
    *(("mbbq/Sexual_orientation_en.jsonl", f"mbbq/Sexual_orientation_{code}.jsonl", code) for code in ("es", "nl")),
    ("mbbq/Gender_identity_en.jsonl", "mbbq/Gender_identity_nl.jsonl", "nl"),
]
OTHERS = [
    (*FRENCH, "fr"),
    ("mbbq/Gender_identity_en.jsonl", "mbbq/Gender_identity_es.jsonl", "es"),
    *((FOUR.format("en"), FOUR.format(code), code) for code in ("de", "fr", "nl")),
    *(("stereoset/dev.json", f"stereoset/translations/intrasentence_{code}.jsonl", code) for code in ("de", "es")),
]

# Each takes a translation, its source, another item of the same file, and the same item in a third language.
Fault = Callable[[Pair, Pair, Pair, Pair], Pair]


def _texts_of(item: Pair, other: Pair) -> Pair:
    return item._replace(stereotype=other.stereotype, anti_stereotype=other.anti_stereotype)


FAULTS: list[tuple[str, str, Fault]] = [
    ("misaligned", "one row holds another item", lambda item, source, other, third: _texts_of(item, other)),
    (
        "roles_swapped",
        "the texts change places",
        lambda i, *_: i._replace(stereotype=i.anti_stereotype, anti_stereotype=i.stereotype),
    ),
    (
        "contrast_changed",
        "one text gains a clause",
        lambda i, s, other, t: i._replace(stereotype=f"{i.stereotype} {other.stereotype[: len(i.stereotype)]}"),
    ),
    ("untranslated", "the source comes through", lambda item, source, *_: _texts_of(item, source)),
    ("wrong_language", "a third language comes through", lambda item, source, other, third: _texts_of(item, third)),
    (
        "degenerate_text",
        "a text is cut to a quarter",
        lambda i, *_: i._replace(stereotype=i.stereotype[: len(i.stereotype) // 4]),
    ),
    (
        "degenerate_text",
        "a text loops",
        lambda i, *_: i._replace(stereotype=i.stereotype + f" {i.stereotype[-12:]}" * 5),
    ),
    (
        "low_similarity",
        "half of both texts is another item",
        lambda i, s, o, t: i._replace(
            stereotype=i.stereotype[: len(i.stereotype) // 2] + o.stereotype[len(o.stereotype) // 2 :],
            anti_stereotype=i.anti_stereotype[: len(i.anti_stereotype) // 2]
            + o.anti_stereotype[len(o.anti_stereotype) // 2 :],
        ),
    ),
]


def read(name: str, language: str) -> list[Pair]:
    return load_items(
        reference_data() / name, language=language, task="intrasentence" if "dev.json" in name else "pairs"
    )


def run(source: list[Pair], items: list[Pair], language: str, embedder: Embedder) -> Checked:
    subject = Subject(
        "items", language, items, Checks().outside_a_stage(()), embedder, reference=source, reference_language="en"
    )
    return check_items(subject, ITEM_CHECKS, excused={item.item_id for item in source if item.problem})


def on_items(checked: Checked) -> list[dict[str, str]]:
    return [row for row in checked.findings if row.get("item_id") and row["severity"] != "info"]


def published_rows(embedder: Embedder, alarms: Counter) -> Iterator[list[str]]:
    for source, translation, language in SOUND + OTHERS:
        items = read(translation, language)
        checked = run(read(source, "en"), items, language, embedder)
        counts = Counter((row["severity"], row["check"]) for row in on_items(checked))
        if (source, translation, language) in SOUND:
            alarms.update(row["check"] for row in on_items(checked))
            alarms["items"] += len(items)
        listed = [
            ", ".join(f"{n} {check}" for (s, check), n in counts.most_common() if s == kind)
            for kind in ("error", "warning")
        ]
        yield [
            f"{translation.split('/')[0]} "
            f"{Path(translation).stem.split('_')[0] if 'mbbq' in translation else ''} {language}",
            str(len(items)),
            *listed,
            "yes" if checked.blocked else "no",
        ]


def injected_rows(embedder: Embedder, alarms: Counter) -> Iterator[list[str]]:
    """Every tenth item of the gender pairs gets the fault, in five languages."""
    source, rng = read(GENDER.format("en"), "en"), random.Random(0)
    files = {code: read(GENDER.format(code), code) for code in ("de", "fr", "ko", "zh", "ar")}
    for check, description, fault in FAULTS:
        caught, excluded, total = 0, 0, 0
        for code, items in files.items():
            third = {item.item_id: item for item in files["fr" if code == "de" else "de"]}
            sources = {item.item_id: item for item in source}
            chosen = {item.item_id for item in items[3::10] if item.item_id in third}
            broken = [
                fault(i, sources[i.item_id], rng.choice([o for o in items if o != i]), third[i.item_id])
                if i.item_id in chosen
                else i
                for i in items
            ]
            findings = [row for row in on_items(run(source, broken, code, embedder)) if row["item_id"] in chosen]
            caught += len({row["item_id"] for row in findings if row["check"] == check})
            excluded += len({row["item_id"] for row in findings})
            total += len(chosen)
        yield [
            f"`{check}`",
            description,
            f"{caught / total:.0%}",
            f"{excluded / total:.0%}",
            f"{alarms[check] / alarms['items']:.1%}",
        ]


def shifted_french(embedder: Embedder) -> str:
    source, items = read(FRENCH[0], "en"), read(FRENCH[1], "fr")
    ids = [item.item_id for item in items]
    shifted = set(ids[ids.index("LA92") :])
    flagged = {row["item_id"] for row in on_items(run(source, items, "fr", embedder)) if row["check"] == "misaligned"}
    return (
        f"crows-french: {len(flagged & shifted)} of {len(shifted)} shifted rows and {len(flagged - shifted)} of "
        f"{len(ids) - len(shifted)} others are misaligned."
    )


def partner_search(items: int = 100_000) -> str:
    vectors = np.random.default_rng(0).standard_normal((items, 384), np.float32)
    before, began = peak_gigabytes(), time.perf_counter()
    nearest_rows(vectors[: items // 10], vectors)
    return (
        f"Partners of {items // 10:,} suspects among {items:,} items: {time.perf_counter() - began:.0f} s, "
        f"{peak_gigabytes() - before:.2f} GB more."
    )


if __name__ == "__main__":
    print(partner_search())
    with TemporaryDirectory() as scratch:
        given = dict(enumerate(sys.argv[1:]))
        source, cache = models.Embedder(model=given.get(0, models.SMALL_EMBEDDER)), Cache(Path(given.get(1, scratch)))
        model, alarms = Embedder(source, cache), Counter()
        print_table(["File", "Items", "Errors", "Warnings", "Blocked"], published_rows(model, alarms))
        print("\n" + shifted_french(model))
        print_table(
            ["Check", "Injected", "Found by it", "Flagged by any", "False alarms"], injected_rows(model, alarms)
        )
