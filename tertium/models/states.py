"""A language model's last hidden states, just before its output head, and how far back they see."""

from typing import Any

import torch

from tertium.core.errors import InputError

_WINDOW_SETTINGS = ("sliding_window", "window_size", "attention_chunk_size")


def attention_span(config: Any) -> int:
    """The most tokens that all the model's layers attend to."""
    return min(getattr(config, name, None) or 1 << 30 for name in _WINDOW_SETTINGS)


@torch.inference_mode()
def body_of(network: Any) -> Any:
    """Find the module whose output the head reads, by zeroing each candidate's output and checking the logits."""

    def blank(module: Any, inputs: Any, output: Any) -> None:
        output["last_hidden_state"] = torch.zeros_like(output["last_hidden_state"])

    ids = torch.tensor([[3, 4, 5]], device=network.device)
    for body in (network.base_model, getattr(network.base_model, "decoder", None)):
        if body is not None and body is not network:
            with body.register_forward_hook(blank):
                logits = network(input_ids=ids).logits[0]
            if torch.allclose(logits[0], logits[2], atol=1e-3):
                return body
    raise InputError(
        f"A {type(network).__name__} has no last hidden state that an output head over words reads.\n"
        "Load it with AutoModelForCausalLM or AutoModelForMaskedLM."
    )
