"""Translation models in CTranslate2. Each is converted once, and used only if it gives transformers' probabilities.

A model is converted again when its revision or CTranslate2's version changes. transformers does the work for other
architectures, remote code, checkpoints that were saved quantised, T5 in float16, `mps`, `spread`, 4- and 8-bit loading,
and on a GPU without CUDA 12's cuBLAS. Both engines share one cache of translations.
"""

import ctypes
import random
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
import numpy as np
import pooch
import torch
from filelock import FileLock

from tertium.core.errors import TertiumError
from tertium.core.hashing import digest
from tertium.core.progress import notice, notice_once
from tertium.models.devices import Placement, TokenBudget
from tertium.models.generating import Generated
from tertium.models.loading import load_network
from tertium.models.resolving import ResolvedModel

_VERSION = 1  # of the conversion
_FAMILIES = ("t5", "m2m_100", "marian")
_CUBLAS = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"
_CUBLAS_PACKAGE = "nvidia-cublas-cu12"
_DIFFERS = "differs-from-transformers"  # a file that stands in place of the converted model
_TOLERANCE = 0.01  # in a token's log-probability


def open_engine(model: ResolvedModel, placement: Placement) -> "CTranslate2 | None":
    """None where transformers must do the work."""
    device = placement.device.partition(":")[0]
    if model.config.get("model_type") not in _FAMILIES or model.source.trust_remote_code or model.quantization:
        return None
    if overflows(model, placement):
        if not placement.quantize:
            return None
        placement = replace(placement, dtype="float32")
    compute_type = {None: "", "int8": "int8_"}.get(placement.quantize, "unsupported") + placement.dtype
    if not (device == "cpu" or (device == "cuda" and _has_cublas())):
        return None
    if compute_type not in ctranslate2.get_supported_compute_types(device):
        return None
    try:
        folder = _converted(model)
    except OSError as error:
        raise TertiumError(
            f"{model.label} cannot be converted in {pooch.os_cache('tertium')}: {error.strerror}.\n"
            "Free some space there, or set XDG_CACHE_HOME to another folder."
        ) from None
    if (folder / _DIFFERS).exists():
        notice_once(f"CTranslate2 does not give the same output as {model.label}, so transformers runs it.")
        return None
    notice(f"Loading {model.label} ({placement.device}, {placement.precision}, CTranslate2)")
    return CTranslate2(folder, model, placement, compute_type)


def overflows(model: ResolvedModel, placement: Placement) -> bool:
    """T5's activations pass float16's largest number. transformers keeps them in float32, and CTranslate2 does not."""
    return model.config.get("model_type") == "t5" and placement.dtype == "float16" and "cuda" in placement.device


class CTranslate2:
    """Its vocabulary is the tokens' ids, written as text."""

    def __init__(self, folder: Path, model: ResolvedModel, placement: Placement, compute_type: str) -> None:
        device, _, index = placement.device.partition(":")
        # On a CPU, a batch for each thread is faster than all threads on one batch.
        self._threads = torch.get_num_threads() if device == "cpu" else 1
        options = {"device_index": int(index or 0), "compute_type": compute_type, "inter_threads": self._threads}
        self._translator = _translator(folder, device, intra_threads=1, **options)
        self._budget = TokenBudget(placement.batch_tokens * 2)
        self._end = str(model.config["eos_token_id"])
        self._banned = [line.split() for line in (folder / "banned.txt").read_text(encoding="ascii").splitlines()]

    def generate(
        self,
        prompts: Sequence[list[int]],
        caps: Sequence[int],
        *,
        num_beams: int,
        num_return_sequences: int,
        forced_bos_token_id: int | None,
    ) -> list[Generated]:
        """As `Generator.generate`."""
        order = sorted(range(len(prompts)), key=lambda i: -len(prompts[i]))
        options = {"beam_size": num_beams, "num_hypotheses": num_return_sequences, "suppress_sequences": self._banned}
        options |= {"max_input_length": 0, "min_decoding_length": 0, "return_end_token": True, "asynchronous": True}
        prefix = None if forced_bos_token_id is None else [str(forced_bos_token_id)]

        def run(tokens: int) -> list[Generated]:
            tokens = min(tokens // num_beams, sum(map(len, prompts)) // self._threads + 1)
            started: dict[int, Any] = {}
            while (start := len(started)) < len(order):
                batch = order[start : start + max(tokens // len(prompts[order[start]]), 1)]
                sources, cap = [list(map(str, prompts[i])) for i in batch], max(caps[i] for i in batch)
                results = self._translator.translate_batch(
                    sources, [prefix] * len(batch), max_decoding_length=cap, **options
                )
                started |= zip(batch, results, strict=True)
            by_prompt = [started[i].result().hypotheses for i in range(len(prompts))]
            # A search may end with fewer hypotheses than were asked for.
            padded = (
                hypotheses + hypotheses[-1:] * (num_return_sequences - len(hypotheses)) for hypotheses in by_prompt
            )
            return [
                self._generated(hypothesis, cap)
                for hypotheses, cap in zip(padded, caps, strict=True)
                for hypothesis in hypotheses
            ]

        return self._budget.run(run)

    def _generated(self, tokens: list[str], cap: int) -> Generated:
        is_whole = self._end in tokens[:cap]
        return Generated(list(map(int, tokens[: tokens.index(self._end) if is_whole else cap])), not is_whole)


def _translator(folder: Path, device: str, **options: Any) -> Any:
    """CTranslate2 sets OpenMP's number of threads, which would also hold for every PyTorch model after it."""
    threads = torch.get_num_threads()
    try:
        return ctranslate2.Translator(str(folder), device, **options)
    finally:
        torch.set_num_threads(threads)


def _has_cublas() -> bool:
    """Load cuBLAS, so that CTranslate2 finds it by name. pip installs it outside the system's search path."""
    installed = []
    with suppress(PackageNotFoundError):
        installed = [str(file.locate()) for file in files(_CUBLAS_PACKAGE) or () if file.name == _CUBLAS]
    try:
        ctypes.CDLL(next(iter(installed), _CUBLAS))
    except OSError:
        notice_once(
            f"CTranslate2 needs CUDA 12's {_CUBLAS} on a GPU, so the slower transformers translates. "
            f"`pip install {_CUBLAS_PACKAGE}` adds it beside PyTorch's own CUDA."
        )
        return False
    return True


def _converted(model: ResolvedModel) -> Path:
    name = digest(model.revision, ctranslate2.__version__, _VERSION)
    folder = Path(pooch.os_cache("tertium")) / "ctranslate2" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            notice(f"Converting {model.label} for CTranslate2, once")
            with TemporaryDirectory(dir=folder.parent) as scratch:
                _convert(model, Path(scratch)).rename(folder)
    return folder


@torch.no_grad()
def _convert(model: ResolvedModel, scratch: Path) -> Path:
    """Return a folder within `scratch`."""
    network = load_network(model, "seq2seq", Placement("cpu", "float32", None, 1))
    rng, size = random.Random(0), network.config.vocab_size
    source, target = (rng.choices(range(size // 8, size // 4), k=length) for length in (40, 30))
    start = network.generation_config.decoder_start_token_id
    logits = network(torch.tensor([source]), decoder_input_ids=torch.tensor([[start, *target[:-1]]])).logits[0]
    expected = logits.log_softmax(-1)[range(len(target)), target].numpy()

    converted, refused = scratch / "converted", scratch / "refused"
    for folder in (converted, refused):
        folder.mkdir()
    (refused / _DIFFERS).touch()
    settings = network.generation_config
    banned = [*(settings.bad_words_ids or ()), *([token] for token in settings.suppress_tokens or ())]
    (converted / "banned.txt").write_text("".join(" ".join(map(str, ids)) + "\n" for ids in banned), encoding="ascii")
    try:
        _specification(network, start).save(str(converted))
        del network
        [result] = _translator(converted, "cpu").score_batch([list(map(str, source))], [list(map(str, target))])
    except (KeyError, ValueError):  # a layer or an activation that CTranslate2 lacks
        return refused
    return converted if np.allclose(result.log_probs[: len(target)], expected, atol=_TOLERANCE, rtol=0) else refused


def _specification(network: Any, start: int) -> Any:
    from ctranslate2.converters import transformers as loaders

    config = network.config
    if config.model_type == "marian":
        # Marian's own loader would drop the last token, which it takes to be the padding.
        config.normalize_before = config.normalize_embedding = False
    loader = {"t5": loaders.T5Loader, "m2m_100": loaders.M2M100Loader, "marian": loaders.BartLoader}[config.model_type]
    specification = loader().get_model_spec(network)
    tokens = list(map(str, range(config.vocab_size)))
    specification.register_source_vocabulary(tokens)
    specification.register_target_vocabulary(tokens)
    settings = specification.config
    settings.bos_token = settings.decoder_start_token = str(start)
    settings.eos_token, settings.unk_token = str(config.eos_token_id), str(config.pad_token_id)
    settings.layer_norm_epsilon = getattr(config, "layer_norm_epsilon", None)
    specification.validate()
    specification.optimize()
    return specification
