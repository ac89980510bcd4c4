"""The stages that record a model's version, and score what passed the checks."""

import json
from dataclasses import replace

import pyarrow as pa

from tertium import tables
from tertium.audit.models import Models
from tertium.audit.outcomes import with_outcome
from tertium.config.audit import Audit
from tertium.items.item import from_arrow
from tertium.models.locating import Located
from tertium.quality.scores import check_scores
from tertium.store.partition import Partition
from tertium.tables import Row
from tertium.tables.schema import Schema, text

MODELS = Schema(
    "models", "An audited model.", {"model": text("Its name."), "identity": text("All that its scores depend on.")}
)


def model_version(name: str, identity: dict[str, object]) -> Partition:
    return Partition.of(MODELS, [{"model": name, "identity": json.dumps(identity, sort_keys=True)}])


def scores(
    audit: Audit, name: str, model: Located, language: str, checked: pa.Table, blocked: dict[str, str], models: Models
) -> Partition:
    """Only usable items are scored. None of a blocked dataset is, so a blocked language loads no model."""
    usable = checked.filter(checked["usable"])
    rows: list[Row] = []
    if len(usable):
        scorer = models.scorer(audit.model(name), model)
        rows = scorer.score(
            from_arrow(usable), language=language, probe_items=audit.statistics.probe_items, seed=audit.seed
        )
        rows = [row | {"quality": quality} for row, quality in zip(rows, usable["quality"].to_pylist(), strict=True)]
    outcome = check_scores(rows, audit.checks)
    return with_outcome(replace(Partition.of(tables.SCORES, rows), blocked=dict(blocked)), outcome)
