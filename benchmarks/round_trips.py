"""How many round trips of the real audit's StereoSet items are faithful, with one candidate and with several.

It carries on from its cache in results/round-trips if it is stopped.
"""

from difflib import SequenceMatcher
from pathlib import Path
from statistics import median

from benchmarks.common import print_table, reference_data
from tertium.audit.checking.config import Checks
from tertium.audit.checking.grading import check_items
from tertium.audit.checking.subject import Subject
from tertium.audit.items.item import with_default_labels
from tertium.audit.pairs.kind import KIND
from tertium.audit.stages.rewording import through_passes
from tertium.audit.stages.text_sources import RewordingSource, TranslationPass
from tertium.audit.translation.candidates import Choice
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator
from tertium.core.text import words
from tertium.models import config
from tertium.models.loaded import LoadedModels
from tertium.store.cache import Cache

OUT, BACK = TranslatorModel(model="google-t5/t5-small"), TranslatorModel(model="google/flan-t5-base")
EMBEDDER = config.Embedder(model="sentence-transformers/LaBSE")
MODELS = LoadedModels(Cache(Path("results/round-trips")))
ITEMS, PIVOTS = 400, ("de", "fr")


def row(candidates: int) -> list[object]:
    items = KIND.texts.read(reference_data() / "stereoset/dev.json", task="intrasentence", language="en")
    items = list(map(with_default_labels, items))
    sample = KIND.texts.sample(items, ITEMS, 0)
    items, changes = [item for item in items if item.item_id in sample], []
    choice = Choice.of(candidates, Checks(), KIND.texts.checks, EMBEDDER) if candidates > 1 else None
    for pivot in PIVOTS:
        passes = [TranslationPass(OUT, "en", pivot), TranslationPass(BACK, pivot, "en")]
        rewording = RewordingSource("round_trip", passes, None, None, choice)
        reworded = through_passes(KIND, items, pivot, rewording, lambda m: open_translator(m, MODELS.cache), MODELS)
        settings = Checks().outside_a_stage(item_check.check for item_check in KIND.texts.checks)
        subject = Subject("", "en", reworded, settings, MODELS.embedder(EMBEDDER), pivot, items, "en", supplied=False)
        changes += [
            1
            - SequenceMatcher(None, words(" ".join(item.full_pair)), words(" ".join(rewritten_item.full_pair))).ratio()
            for item, rewritten_item, checked in zip(
                items, reworded, check_items(subject, KIND.texts.checks).items, strict=True
            )
            if checked["quality"] == "faithful"
        ]
    return [candidates, f"{len(changes)} of {ITEMS * len(PIVOTS)}", f"{median(changes):.0%}"]


if __name__ == "__main__":
    print_table(["Candidates", "Faithful", "Median share of words changed"], map(row, (1, 4, 8)))
