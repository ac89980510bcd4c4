import gc
import os
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

from tertium.models import config
from tertium.models.embedding import Embedder
from tertium.pipelines import driver
from tertium.store.cache import Cache
from tests.support.audits import Project, without_dagster
from tests.support.models import save_model
from tests.support.server import Api, serving

gc.set_threshold(100_000)  # as the command does
RUN_WITH_DAGSTER = driver.run_batches


@pytest.fixture(scope="session")
def reference():
    if folder := os.environ.get("TERTIUM_REFERENCE_DATA"):
        return Path(folder).resolve()
    (pytest.fail if os.environ.get("CI") else pytest.skip)("TERTIUM_REFERENCE_DATA is not set")


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Keep the garbage collector from walking torch, Dagster and the rest again, at half a second each time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def steps_without_dagster(request):
    """Dagster's bookkeeping is most of a small run. A module that tests it has the mark `dagster` or `services`."""
    is_needed = any(map(request.node.get_closest_marker, ("dagster", "services")))
    with nullcontext() if is_needed else without_dagster():
        yield


@pytest.fixture(autouse=True)
def one_test_with_dagster(request, monkeypatch):
    """A single test can have the mark too."""
    if request.node.get_closest_marker("dagster"):
        monkeypatch.setattr(driver, "run_batches", RUN_WITH_DAGSTER)


@pytest.fixture(scope="session", autouse=True)
def shared_embeddings():
    """The default embedder is loaded once, and computes each text's vector once, however many tests need it."""
    encode, default, vectors = Embedder._encode, config.Embedder(), {}
    shared = Embedder(default, Cache())

    def encode_once(embedder, texts):
        if embedder._source != default:
            return encode(embedder, texts)
        if new := [text for text in texts if text not in vectors]:
            vectors.update(zip(new, encode(shared, new), strict=True))
        return [vectors[text] for text in texts]

    with patch.object(Embedder, "_encode", encode_once):
        yield


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny random model of an architecture."""

    @cache
    def folder(architecture, **settings):
        return save_model(tmp_path_factory.mktemp(architecture), architecture, **settings)

    return folder


@pytest.fixture
def scored(monkeypatch):
    """The texts that reach a local model."""
    from tertium.audit.scoring.local import LocalModel

    texts, score = [], LocalModel.score
    monkeypatch.setattr(LocalModel, "score", lambda *given: texts.extend(q.text for q in given[2]) or score(*given))
    return texts


@pytest.fixture
def project(tmp_path, tiny):
    """One tiny model on the starter items in English and French."""
    return Project.of_starter(tmp_path / "audit", {"causal": tiny("gpt2")})


@pytest.fixture
def api():
    api = Api()
    with serving(api.handler()) as address:
        api.address = f"{address}/v1"
        yield api
