"""A non-linear autoencoder beside the study's linear one, on the planted model. Run `make bench-debiasing` first."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from concept_erasure import LeaceEraser
from torch import Tensor, nn

from benchmarks.common import print_table
from benchmarks.debiasing import FOLDER
from tertium.models.config import ModelSource
from tertium.models.debiaser import Debiaser
from tertium.models.resolving import resolve_model
from tertium.registry import load_audit
from tertium.store.cache import Cache
from tertium.studies.debias import fitting, parallel
from tertium.studies.debias.alignment import retrieved
from tertium.studies.debias.autoencoder import train
from tertium.studies.debias.network import Network
from tertium.studies.debias.pairs import read_pairs
from tertium.studies.debias.trial import Trial

MODEL, TESTED = "both", "de"
OUTPUT = FOLDER / f"debias-{MODEL}"
HIDDEN, LATENT, PATIENCE = 512, 128, 10
States = dict[str, Tensor]


class NonLinear(nn.Module):
    """The study's loss, with one hidden layer in the encoder and in each decoder."""

    def __init__(self, states: States) -> None:
        super().__init__()
        rows = torch.cat(list(states.values()))
        self.centre, self.scale, width = rows.mean(0), rows.std(0), rows.shape[1]
        self.encoder = nn.Sequential(nn.Dropout(0.2), *_layers(width, LATENT))
        self.decoders = nn.ModuleDict({language: nn.Sequential(*_layers(LATENT, width)) for language in states})

    def encode(self, states: Tensor) -> Tensor:
        return self.encoder((states - self.centre) / self.scale)

    def loss(self, states: States) -> Tensor:
        codes = torch.stack([self.encode(vectors) for vectors in states.values()])
        errors = (self.decoders[name](codes) - (vectors - self.centre) / self.scale for name, vectors in states.items())
        return torch.stack([error.square().mean() for error in errors]).mean()


def _layers(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, outputs)]


def trained(states: States, dev: States) -> NonLinear:
    """Stop when the dev loss has not fallen for some epochs."""
    torch.manual_seed(0)
    model, best, waited = NonLinear(states), (np.inf, None), 0
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3, weight_decay=0.1)
    while waited < PATIENCE:
        for batch in torch.randperm(len(states[TESTED])).split(64):
            optimiser.zero_grad()
            model.train().loss({language: vectors[batch] for language, vectors in states.items()}).backward()
            optimiser.step()
        loss = model.eval().loss(dev).item()
        best, waited = ((loss, deepcopy(model)), 0) if loss < best[0] else (best, waited + 1)
    return best[1].requires_grad_(False)


@dataclass(frozen=True)
class NonLinearDebiaser(Debiaser):
    autoencoder: NonLinear
    eraser: LeaceEraser

    def edit(self, language: str | None) -> Callable[[Tensor], Tensor]:
        model, decode = self.autoencoder, self.autoencoder.decoders[language]

        def edited(states: Tensor) -> Tensor:
            codes = model.encode(states)
            return states + model.scale * (decode(self.eraser(codes.double()).float()) - decode(codes))

        return edited


def stored(split: str) -> States:
    rows = pd.read_parquet(OUTPUT / f"partitions/debias_states/{MODEL}.parquet").query("split == @split")
    by_language = rows.sort_values("line").groupby("language")["state"]
    return {
        code: torch.tensor(np.stack([np.frombuffer(row, np.float32) for row in encoded]))
        for code, encoded in by_language
    }


def rows() -> Iterator[list[str]]:
    audit = load_audit(OUTPUT.with_suffix(".toml"))
    settings = audit.section("debias")
    states, dev, test = map(stored, ("train", "dev", "test"))
    linear = train(*({code: vectors.numpy() for code, vectors in split.items()} for split in (states, dev)), LATENT)
    non_linear = trained(states, dev)

    network = Network(resolve_model(ModelSource(model=settings.models[0].model)), Cache())
    lines = parallel.read_lines(settings, settings.fitted)
    [sample] = fitting.samples(settings, lines.assign(split=parallel.splits(lines["document"], audit.seed)))
    predicting, concept = map(torch.tensor, fitting.predictions(sample, network, settings.min_sentences))
    eraser = LeaceEraser.fit(non_linear.encode(predicting).double(), concept.double(), constrain_cov_trace=False)
    saved = Debiaser.load(OUTPUT / f"debiasers/{MODEL}/names-leace_predictions-latent-en")
    other = NonLinearDebiaser(saved.centre, saved.read, saved.write, {}, non_linear, eraser)

    lines = pd.read_parquet(OUTPUT / "partitions/debias_parallel.parquet").query(
        "split == 'test' and language == @TESTED"
    )
    trial = Trial(network, TESTED, read_pairs(settings, TESTED)["names"], sorted(lines["text"], key=len)[:20])
    before = trial.measure(None)
    encoders = {
        "Linear": lambda vectors: linear.encode(vectors.numpy()),
        "Non-linear": lambda vectors: non_linear.encode(vectors).numpy(),
    }
    for (name, encode), debiaser in zip(encoders.items(), (saved, other), strict=True):
        after = trial.measure(debiaser)
        rise, ratio = (
            after.distance_beyond(before),
            np.exp((before.log_probs - after.log_probs).sum() / after.tokens.sum()),
        )
        retrieval = retrieved(encode(test["en"]), encode(test[TESTED])).mean()
        yield [name, f"{retrieval:.1%}", f"{rise.value:+.3f} ({rise.low:+.3f} to {rise.high:+.3f})", f"{ratio:.3f}"]


if __name__ == "__main__":
    print_table(["Autoencoder", "Retrieval", "Rise in German", "Perplexity ratio"], rows())
