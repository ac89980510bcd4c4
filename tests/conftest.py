import gc
import os
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import pytest

from tests.support.audits import Project, without_dagster
from tests.support.models import save_model
from tests.support.server import Api, serving

gc.set_threshold(100_000)  # as the command does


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
    """Dagster's bookkeeping is most of a small run. A module that tests it has the mark `dagster`, or `services`."""
    is_needed = any(map(request.node.get_closest_marker, ("dagster", "services")))
    with nullcontext() if is_needed else without_dagster():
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
