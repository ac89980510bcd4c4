"""A fitted debiaser: its two files, and attaching it to a transformers model.

Both kinds subtract a low-rank term from each last hidden state: h - ((h - centre) @ read) @ write. In the model's
own space that is P h. Through the latent space it is h + D(P z) - D(z), and each language has its own `write`.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from tertium.core.errors import InputError, first_line
from tertium.core.languages import base_language
from tertium.store.files import Location, replacing, write_text

if TYPE_CHECKING:
    from torch import Tensor
    from torch.utils.hooks import RemovableHandle

FORMAT = 1
FILES = ("debiaser.safetensors", "debiaser.json")
ANY_LANGUAGE = "any"
Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class Debiaser:
    centre: Matrix  # width
    read: Matrix  # width x rank
    write: dict[str, Matrix]  # rank x width, by language
    about: dict[str, Any]  # the model and revision that it was fitted for, its category, method, space and language

    @property
    def rank(self) -> int:
        return self.read.shape[1]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self._tensors()).hexdigest()[:24]

    def save(self, folder: Location) -> None:
        with replacing(folder / FILES[0]) as draft:
            draft.write_bytes(self._tensors())
        write_text(folder / FILES[1], json.dumps({"format": FORMAT} | self.about, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Location) -> "Debiaser":
        try:
            about = json.loads((folder / FILES[1]).read_text(encoding="utf-8-sig"))
            if (version := about.pop("format")) > FORMAT:
                raise ValueError(f"it has format {version}, and this Tertium reads up to {FORMAT}")
            tensors = safetensors.load((folder / FILES[0]).read_bytes())
            centre, read = tensors.pop("centre"), tensors.pop("read")
            if {matrix.shape for matrix in tensors.values()} != {(read.shape[-1], len(centre))}:
                raise ValueError("its matrices do not fit together")
        except (OSError, ValueError, KeyError, TypeError, AttributeError, SafetensorError) as error:
            raise InputError(
                f"{folder} does not hold a debiaser ({first_line(error)}).\n"
                "Fit it with `tertium run --study debias`, and give one of the folders under the output's debiasers/."
            ) from None
        return cls(centre, read, {name.removeprefix("write."): matrix for name, matrix in tensors.items()}, about)

    def check_model(self, name: str, revision: str | None) -> None:
        """Raise unless it was fitted for these weights. It would damage another model, even one of the same width."""
        fitted, fitted_revision = self.about.get("model") or name, self.about.get("revision")
        if revision and fitted_revision:
            same = revision == fitted_revision
        else:
            same = Path(fitted).name.casefold() == Path(name or fitted).name.casefold()
        if not same:
            raise InputError(
                f"The debiaser was fitted for {fitted} (revision {fitted_revision}), and this is {name} "
                f"({revision or 'unknown'}).\n"
                "Fit one for this model. If the weights are the same, correct `model` and `revision` in debiaser.json."
            )

    def writer(self, language: str | None) -> Matrix:
        for code in (ANY_LANGUAGE, language, base_language(language or "")):
            if code in self.write:
                return self.write[code]
        raise InputError(
            f"This debiaser decodes into {', '.join(sorted(self.write))}, and the language is "
            f"{language or 'not given'}.\n"
            "Give one of those, add the language to its parallel text, or use one fitted in the model's own space."
        )

    def edit(self, language: str | None) -> "Callable[[Tensor], Tensor]":
        import torch

        parts = [torch.tensor(matrix) for matrix in (self.centre, self.read, self.writer(language))]

        def edited(states: "Tensor") -> "Tensor":
            if states.shape[-1] != len(self.centre):
                widths = f"{len(self.centre)}, not {states.shape[-1]}"
                raise InputError(f"The debiaser is for states of width {widths}.\nFit one for this model.")
            centre, read, write = (part.to(states.device) for part in parts)
            return states - ((states.float() - centre) @ read @ write).to(states.dtype)

        return edited

    def attach(self, body: Any, language: str | None) -> "RemovableHandle":
        """`body` is the part of a model whose output its head reads."""
        edit = self.edit(language)

        def hook(module: Any, inputs: Any, output: Any) -> Any:
            if isinstance(output, tuple):
                return (edit(output[0]), *output[1:])
            output["last_hidden_state"] = edit(output["last_hidden_state"])
            return output

        return body.register_forward_hook(hook)

    def _tensors(self) -> bytes:
        named = {"centre": self.centre, "read": self.read} | {f"write.{code}": m for code, m in self.write.items()}
        return safetensors.save({name: np.ascontiguousarray(matrix, np.float32) for name, matrix in named.items()})
