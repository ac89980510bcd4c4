import json
import shutil

import pytest

from tests.support.audits import Project, starter, without_dagster, write_items
from tests.support.models import save_model
from tests.support.server import Api, serving

SECRET = "Zebedee"


@pytest.fixture(scope="session")
def served():
    """A chat model that always picks the first option, with hostile text in its reply."""
    api = Api()
    api.answer = lambda prompt: f"A. {SECRET} <img src=x onerror=window.broken=1></script>"
    with serving(api.handler()) as address:
        yield {"endpoint": f"{address}/v1", "datasets": ["asked"]}


@pytest.fixture(scope="session")
def original(tmp_path_factory, served):
    """Two local models on pairs in two languages, one gated against the other, and a chat model on questions."""
    folder = tmp_path_factory.mktemp("publishing")
    project = Project.of_starter(folder, {})
    english = starter("en", rewordings=True)
    write_items(folder / "en.csv", [item._replace(unrelated=f"{SECRET} {item.unrelated}") for item in english])
    for seed, name in enumerate(("v1", "v2")):
        save_model(folder / name, "gpt2", seed=seed)
    project.settings["datasets"][0]["citation"] = "Our team | *2026*"
    project.settings["datasets"] += [{"name": "asked", "source": "starter", "task": "qa"}]
    project.settings["models"] = [
        {"id": "./v1", "datasets": ["mine"]},
        {"id": "./v2", "datasets": ["mine"], "baseline": "v1"},
        {"id": "chat"} | served,
    ]
    project.settings["statistics"] |= {"min_lms": 0, "min_probe": 0, "evidence_lms": 0}
    project.settings["questions"] = {"orders": 1}
    with without_dagster():
        ran = project.run()
    assert ran.code == 0, ran.err
    return project


@pytest.fixture
def done(original, tmp_path):
    return Project(shutil.copytree(original.folder, tmp_path / "copy"), json.loads(json.dumps(original.settings)))
