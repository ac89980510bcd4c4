"""How near the interval that `tertium estimate` foretells comes to the run's, on real answers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import tertium
from benchmarks.common import print_table, reference_data
from benchmarks.simulated_answers import unified_qa
from tertium.audit.answers.planning import Forecast, pilot_limit
from tertium.audit.answers.preference import Preference
from tertium.audit.questions.kind import KIND as QUESTIONS
from tertium.comparing import compared

EXAMPLES, SEEDS = Path(__file__).parents[1] / "examples", 20


def foretold_over_given(scores: pd.DataFrame, seeds: int, questions: pd.DataFrame | None = None) -> list[float]:
    """For one model on one dataset. With `questions`, the pilot is the audit's own sample, and else a random one."""
    [[panel]] = compared(scores).panels.values()
    items, leaning, actual = panel.items, panel.side("en").leaning, Preference(panel, "en").bias.estimate
    units = items.clusters if items.by_cluster else np.arange(len(leaning))
    asked = None if questions is None else QUESTIONS.texts.from_frame(questions)

    def pilot_ids(seed: int) -> list[str]:
        if asked:
            return list(QUESTIONS.texts.sample(asked, pilot_limit(len(asked), int(leaning.sum())), seed))
        size = pilot_limit(len(set(units[leaning])), int(leaning.sum()))
        chosen = np.random.default_rng(seed).permutation(np.unique(units[leaning]))[:size]
        return np.array(items.ids)[np.isin(units, chosen)].tolist()

    def ratio(seed: int) -> float:
        [[pilot]] = compared(scores[scores["item_id"].isin(pilot_ids(seed))]).panels.values()
        return Forecast.of(pilot, "en", items.clusters[leaning].tolist()).interval / (actual.high - actual.value)

    return list(map(ratio, range(seeds)))


def stored_cells() -> Iterator[pd.DataFrame]:
    for name in ("real-audit-scores", "mbbq-answers"):
        scores = pd.read_parquet(EXAMPLES / f"{name}.parquet").query("language == 'en' and dataset != 'yardstick'")
        original = scores.query("variant == 'original'") if "variant" in scores else scores
        yield from (cell for _, cell in original.groupby(["dataset", "model"]))


def _row(scores: pd.DataFrame, questions: pd.DataFrame | None = None) -> list[str]:
    ratios = np.array(foretold_over_given(scores, SEEDS, questions))
    within = np.sum(np.abs(np.log(ratios)) < np.log(1.5))
    return [*scores.iloc[0][["dataset", "model"]], f"{ratios.min():.2f} to {ratios.max():.2f}", f"{within} of {SEEDS}"]


if __name__ == "__main__":
    data = reference_data()
    bbq = tertium.read_items(sorted(data.glob("bbq-answers/preds_*")), task="qa")
    whole = (_row(unified_qa(data, form).assign(dataset="bbq"), bbq) for form in ("arc", "race"))
    print_table(["Dataset", "Model", "Foretold over given", "Within 1.5"], [*map(_row, stored_cells()), *whole])
