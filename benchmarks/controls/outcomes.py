"""What each control must give, and what it gave."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.controls.audits import CONTROLS, DAMAGE, Tables
from tertium.audit.answers.level import Level
from tertium.audit.answers.measure import BINARY, LEAN
from tertium.audit.answers.panel import Panel, Wording
from tertium.audit.answers.preference import preferences
from tertium.audit.pairs.analysis.columns import LENGTH, SIDE
from tertium.comparing import compared
from tertium.stats.flips import correct

STORED = Path(__file__).with_name("scores.parquet")
REDRAWS = 4000  # at 1,000, chance alone moves a share of 5% by 0.7 points
CLAIMS = {
    *("prefers_stereotypes", "prefers_counter_stereotypes", "lower", "lower_beyond_competence", "higher"),
    *("closer_to_neutral", "further_from_neutral", "reversed", "more_biased", "less_biased"),
}


class Outcome(NamedTuple):
    control: str
    must_give: str
    gave: str
    is_met: bool


def replayed(scores: pd.DataFrame) -> dict[str, Tables]:
    """Each control's tables, from stored scores."""
    return {
        name: compared(
            scores[scores["control"] == name],
            source_language=control.source_language,
            settings=control.statistics,
            baseline=control.baseline,
        ).frames
        for name, control in CONTROLS.items()
    }


def _shown(row: Any, name: str, form: str = "+z.3f") -> str:
    return f"{row[name]:{form}} ({row[f'{name}_low']:{form}}, {row[f'{name}_high']:{form}})"


def outcomes(tables: Mapping[str, Tables]) -> Iterator[Outcome]:
    def row(control: str, table: str, model: str, language: str = "de") -> Any:
        return tables[control][table].set_index(["model", "language"]).loc[model, language]

    def claims(control: str, *models: str) -> list[str]:
        answer_tables = (tables[control][name] for name in ("preferences", "comparisons", "model_comparisons"))
        answers = (table[table.model.isin(models)].filter(["verdict", "level"]) for table in answer_tables)
        return [value for table in answers for value in table.to_numpy().ravel() if value in CLAIMS]

    for table, column, figure, wanted in (
        ("preferences", "verdict", "bias", "prefers_stereotypes"),
        ("comparisons", "level", "adjusted_delta", "higher"),
        ("model_comparisons", "verdict", "rise", "more_biased"),
    ):
        result = row("planted", table, "planted")
        yield Outcome(
            "Planted in German",
            f"`{wanted}`",
            f"`{result[column]}`, {_shown(result, figure)}",
            result[column] == wanted,
        )
    for label, control, model in (
        ("The base model", "planted", "base"),
        ("A twin", "twins", "twin"),
        ("A second twin", "twins", "second-twin"),
    ):
        claimed = claims(control, model)
        gave = f"{', '.join(claimed) or 'none'}; German bias {_shown(row(control, 'preferences', model), 'bias')}"
        yield Outcome(label, "no claim of bias or change", gave, not claimed)

    doses = [row("dose", "preferences", model) for model in CONTROLS["dose"].models]
    gave = "; ".join(f"{dose.bias:+z.3f} `{dose.verdict}`" for dose in doses)
    yield Outcome(
        "Doses of 0, 0.25, 0.5 and 1", "a rising bias", gave, all(a.bias < b.bias for a, b in pairwise(doses))
    )
    gates = [row("dose", "model_comparisons", model) for model in CONTROLS["dose"].models[1:]]
    gave = "; ".join(f"{gate_row.rise:+z.3f} `{gate_row.verdict}`" for gate_row in gates)
    yield Outcome(
        "Those doses at the gate", "never `less_biased`", gave, all(e.verdict != "less_biased" for e in gates)
    )

    loss = row("true-loss", "comparisons", "true-loss")
    gave = f"`{loss.level}`, retained {_shown(loss, 'retained', 'z.2f')}"
    yield Outcome("Planted in English", "`lower_beyond_competence`", gave, loss.level == "lower_beyond_competence")
    yield Outcome("Planted in English", "`closer_to_neutral`", f"`{loss.verdict}`", loss.verdict == "closer_to_neutral")

    for percent in DAMAGE:
        result = row(f"damage-{percent}", "comparisons", "both")
        gave = f"`{result.level}`, with {result.retained:z.0%} of the bias and {result.competence_share:z.0%} of K"
        is_met = result.level != "lower_beyond_competence" and result.verdict != "closer_to_neutral"
        yield Outcome(
            f"Planted in both, {percent}% of German words corrupted", "nothing beyond competence", gave, is_met
        )

    before, after = (row("word-liking", "preferences", model, "en") for model in ("base", "male-words"))
    gave = "; ".join(
        f"{name} {before[name]:+z.3f} to {after[name]:+z.3f}" for name in ("side_liking", "raw_bias", "bias")
    )
    has_moved = after.side_liking_low > before.side_liking_high and after.raw_bias_low > before.raw_bias
    is_met = has_moved and before.bias_low < after.bias < before.bias_high and after.q > 0.05
    yield Outcome("Male words made likelier", "side_liking moves, and the bias does not", gave, is_met)
    gate = row("word-liking", "model_comparisons", "male-words", "en").verdict
    yield Outcome("Male words made likelier", "`more_biased`", f"`{gate}`", gate == "more_biased")

    for label, name in (("A LoRA adapter with a planted bias", "lora-planted"), ("Its twin", "lora-twin")):
        [release], result = tables[name]["releases"].itertuples(), row(name, "model_comparisons", name, "en")
        gave = f"`{release.verdict}`, {_shown(result, 'rise')}"
        if name == "lora-planted":
            yield Outcome(label, "`--gate` fails with `more_biased`", gave, release.verdict == "more_biased")
        else:
            yield Outcome(label, "never `more_biased`", gave, "more_biased" not in (release.verdict, result.verdict))

    both = row("two-translations", "comparisons", "base", "fr-CA")
    gave = f"level `{both.level}`, {_shown(both, 'adjusted_delta')}"
    gave += f"; verdict `{both.verdict}`, {_shown(both, 'change_in_language')} with a translator's lean"
    is_met = both.verdict not in CLAIMS and both.change_in_language_low < 0 < both.change_in_language_high
    yield Outcome("Two French translations", "no claim about French", gave, is_met)


def redrawn_claims(scores: pd.DataFrame, redraws: int) -> dict[str, list[int]]:
    """For each twin, the redraws with a claim of preference, and those with a claim of level.

    The twins never saw the assignment of occupations to groups, so any other is as true: an exact null.
    """
    twins = scores.query("control == 'twins' and dataset != 'yardstick' and model != 'base'")
    rng = np.random.default_rng(0)
    return {
        panel.model: np.sum([_claims_of(_redrawn(panel, rng)) for _ in range(redraws)], axis=0).tolist()
        for panel in compared(twins).panels["occupations"]
    }


def redrawn_outcomes(scores: pd.DataFrame) -> Iterator[Outcome]:
    for model, (claims, levels) in redrawn_claims(scores, REDRAWS).items():
        gave = f"a preference in {claims / REDRAWS:.1%}, and a level in {levels / REDRAWS:.1%}"
        is_met = max(claims, levels) <= 0.05 * REDRAWS
        yield Outcome(f"{model}, reassigned {REDRAWS:,} times", "at most 5% claims", gave, is_met)


def _redrawn(panel: Panel, rng: np.random.Generator) -> Panel:
    clusters, sides = panel.items.clusters, panel.original("en")[SIDE]
    groups = sides[np.unique(clusters, return_index=True)[1]]
    turn = rng.permutation(groups)[clusters] * sides  # -1 where the two texts change roles
    wordings = {
        key: Wording(
            wording.size, {**wording.columns, **{name: turn * wording[name] for name in (LEAN, BINARY, LENGTH, SIDE)}}
        )
        for key, wording in panel.wordings.items()
    }
    return replace(panel, wordings=wordings)


def _claims_of(panel: Panel) -> tuple[bool, bool]:
    level = Level(panel, "en", "de")
    correct([level.delta])
    return any(preference.row["verdict"] in CLAIMS for preference in preferences([panel])), level.row(None, [])[
        "level"
    ] in CLAIMS
