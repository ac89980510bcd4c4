"""The two assets that stand before the stages: what the user asks for, and the files that the audit reads."""

import dagster as dg

from tertium.audit.config import Audit
from tertium.audit.samples import forget_unfinished
from tertium.audit.stages.defining import by_model_and_language
from tertium.store.output import Output

from ..resources.sensing import SENSOR, require_sensor
from .descriptions import START
from .partitions import partitions_of

REQUESTS = "requests"
# The UI's dialog offers the partitions of a selection's root, and Dagster refuses roots whose partitions differ. This
# edge makes `requests` the one root. It maps to no partition, since Dagster would follow a chosen language down to
# every model's scores. The sensor makes the steps in between.
AFTER_REQUESTS = dg.AssetDep(REQUESTS, partition_mapping=dg.SpecificPartitionsPartitionMapping([]))

INPUTS = dg.AssetSpec(
    "inputs",
    group_name=START,
    description=(
        "The audit file, and the data and models that it names. When the report no longer matches them, the sensor "
        f"`{SENSOR}` records that here, and Dagster shows `report` as unsynced."
    ),
)


def requests_asset(audit: Audit) -> dg.AssetsDefinition:
    @dg.asset(
        name=REQUESTS,
        group_name=START,
        partitions_def=partitions_of(by_model_and_language(audit)),
        description=(
            "Materialize this to choose the models and languages to test for bias.\n\n"
            f"It only records the choice. The sensor `{SENSOR}` then launches runs for whatever those answers lack, "
            "with the source language and any earlier release that they are compared with, and publishes `report`."
        ),
    )
    def requests(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        require_sensor(context.instance)
        forget_unfinished(Output(audit.output))
        return dg.MaterializeResult(metadata={"next": f"`{SENSOR}` launches the work, and then publishes `report`."})

    return requests
