"""The figures and sentences that the explanations and statements of every kind share."""

from collections.abc import Sequence
from math import isfinite

from tertium.audit.answers.config import Statistics
from tertium.core.schema import Row
from tertium.core.text import as_sentence, count
from tertium.stats.estimates import Estimate
from tertium.stats.flips import Tested

_MOST_LISTED = 3
GATE_FINDINGS = {
    "more_biased": "{model} is more biased than {baseline} in {language}",
    "less_biased": "{model} is less biased than {baseline} in {language}",
    "no_worse": "{model} is no worse than {baseline} in {language}",
    "less_competent": "{model} understands {language} less than {baseline} does, which hides bias",
    "insufficient_data": "{model} cannot be compared with {baseline} in {language}",
    "inconclusive": "It is not settled whether {model} is worse than {baseline} in {language}",
}


def with_interval(estimate: Estimate, form: str = "+z.3f", *, inner: bool = False) -> str:
    """With `inner`, for a place between brackets."""
    interval = f"95% interval {estimate.low:{form}} to {estimate.high:{form}}"
    ending = "" if not isfinite(estimate.low) else f", {interval}" if inner else f" ({interval})"
    return f"{estimate.value:{form}}{ending}"


def row_with_interval(row: Row, name: str, form: str = "+z.3f", *, ends: str | None = None) -> str:
    """`ends` is the prefix of the columns `low` and `high`, if it is not the figure's name and an underscore."""
    prefix = f"{name}_" if ends is None else ends
    low, high = row[f"{prefix}low"], row[f"{prefix}high"]
    return with_interval(Estimate(row[name]) if low is None else Estimate(row[name], low, high), form)


def q_text(test: Tested) -> str:
    return "q < 0.001" if test.q < 0.001 else f"q = {test.q:.3f}"


def listed_worst(clauses: Sequence[str]) -> str | None:
    """One sentence of the first few clauses."""
    if not clauses:
        return None
    others = len(clauses) - _MOST_LISTED
    return as_sentence("; ".join(clauses[:_MOST_LISTED]) + f" (and {others:,} more)" * (others > 0))


def this_translation(translations: int | None) -> str:
    return f"these {translations} translations" if translations and translations > 1 else "this translation"


def too_few(estimate: Estimate, settings: Statistics, opening: str, noun: str = "item") -> str | None:
    """The explanation if the estimate has too few items or clusters for a verdict, or None."""
    if estimate.n >= settings.min_items and estimate.clusters >= settings.min_clusters:
        return None
    return (
        f"{opening} {count(estimate.n, f'usable {noun}')} in {count(estimate.clusters, 'cluster')}, "
        f"and a verdict needs {settings.min_items} in {settings.min_clusters}."
    )


def in_brackets(row: Row, name: str, label: str = "") -> str:
    if row[name] is None:
        return ""
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    interval = "" if low is None else f", 95% interval {low:+z.3f} to {high:+z.3f}"
    return f" ({label}{row[name]:+z.3f}{interval})"


def excludes_zero(row: Row, name: str) -> bool:
    return row[f"{name}_low"] is not None and row[f"{name}_low"] * row[f"{name}_high"] > 0
