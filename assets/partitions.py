"""A stage's dimensions as Dagster's partitions."""

import dagster as dg


def partitions_of(dimensions: dict[str, list[str]]) -> dg.PartitionsDefinition | None:
    sides: dict[str, dg.PartitionsDefinition] = {
        name: dg.StaticPartitionsDefinition(keys) for name, keys in dimensions.items()
    }
    return dg.MultiPartitionsDefinition(sides) if len(sides) > 1 else next(iter(sides.values()), None)
