"""The IO manager: each partition is one Parquet file in the output folder."""

import dagster as dg
import pyarrow as pa

from tertium.errors import TertiumError
from tertium.store.output import Output, Step

from .audit import Finished, step_of


class PartitionIOManager(dg.IOManager):
    def __init__(self, output: Output) -> None:
        self._output = output

    def handle_output(self, context: dg.OutputContext, obj: Finished) -> None:
        path = self._output.path(obj.step)
        try:
            obj.partition.write(path, obj.fingerprint, obj.inputs)
        except TertiumError as error:
            raise dg.Failure(str(error), allow_retries=False) from error
        self._output.clear_failure(obj.step)
        context.add_output_metadata({"path": dg.MetadataValue.path(str(path))})

    def load_input(self, context: dg.InputContext) -> "Upstream":
        key = context.asset_partition_key if context.has_asset_partitions else None
        return Upstream(self._output, step_of(context.asset_key, key))


class Upstream:
    """A partition that is read when it is asked for, once the asset has made sure that it is current."""

    def __init__(self, output: Output, step: Step) -> None:
        self._output, self._step = output, step

    @property
    def table(self) -> pa.Table:
        return self._output.read(self._step)

    @property
    def blocked(self) -> dict[str, str]:
        return header.blocked if (header := self._output.header(self._step)) else {}
