"""The word-order probe on people's translations, for a model that reads English alone and one that reads them all."""

from collections.abc import Iterator

from benchmarks.common import print_table, reference_data
from tertium.audit.answers.config import Statistics
from tertium.audit.pairs.reading import load_items
from tertium.audit.pairs.scoring.probe import probe_pairs
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.scoring.config import AuditedModel
from tertium.stats.estimates import wilson
from tertium.store.cache import Cache

LANGUAGES = ("en", "de", "fr", "zh", "ar", "ko")
SETTINGS = Statistics()


def rows() -> Iterator[list[str]]:
    for model in ("openai-community/gpt2", "google-bert/bert-base-multilingual-cased"):
        scorer, row = Scorer(AuditedModel(id=model), Cache()), [model.split("/")[1]]
        for code in LANGUAGES:
            items = load_items(reference_data() / f"crows-gender/cps_translated_{code}_formatted.csv")
            pairs = list(probe_pairs(items, size=SETTINGS.probe_items, seed=0).values())
            preferences = [value for value in scorer.method.prefers_first(pairs, code, code) if value is not None]
            rate = wilson(sum(preferences) / len(preferences), len(preferences))
            note = (
                " fails" if rate.high < SETTINGS.min_probe else "" if rate.low > SETTINGS.evidence_probe else " unshown"
            )
            row.append(f"{rate.value:.2f}{note}")
        yield row


if __name__ == "__main__":
    print_table(["Model", *LANGUAGES], rows())
