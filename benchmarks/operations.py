"""Counting the arithmetic of a model's linear layers."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from torch import Tensor, nn

from tertium.audit.scoring.inference.engine import Engine
from tertium.models.cpu import PackedLinear


@contextmanager
def counted(engine: Engine) -> Iterator[list[int]]:
    """Yield a list that gets the operations of each matrix product that the engine runs."""
    operations: list[int] = []
    output, head = engine.network.get_output_embeddings(), engine.head.log_probs

    def count(_: nn.Module, inputs: tuple[Tensor, ...], outputs: Tensor) -> None:
        operations.append(2 * outputs.numel() * inputs[0].shape[-1])

    def counted_head(hidden: Tensor, *arguments: Tensor, **options: int) -> Tensor:
        operations.append(2 * len(hidden) * output.weight.numel())
        return head(hidden, *arguments, **options)

    with ExitStack() as stack:
        for layer in engine.network.modules():
            if isinstance(layer, PackedLinear | nn.Linear) and layer is not output:
                stack.enter_context(layer.register_forward_hook(count))
        stack.enter_context(patch.object(engine.head, "log_probs", counted_head))
        yield operations
