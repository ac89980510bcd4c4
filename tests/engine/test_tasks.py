"""A stage gets what it declares, and what it declares decides when it is stale."""

from dataclasses import replace
from types import SimpleNamespace

import dagster as dg
import pandas as pd
import pytest

from tertium.assets.stages import stage_asset
from tertium.checks.config import GateSettings
from tertium.core.schema import Schema, text
from tertium.core.settings import picked
from tertium.engine.graph import Selection
from tertium.engine.plan import Plan
from tertium.engine.running import make_partition
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult
from tertium.models.loaded import LoadedModels
from tertium.store.cache import Cache
from tertium.store.output import Step

pytestmark = pytest.mark.dagster

NOTES = Schema("notes", "A note.", note=text("Its text."))


def note(task):
    return StageResult({"notes": [{"note": task.settings.greeting}]})


GREETING = Stage("greeting", note, [NOTES], lambda audit, step: picked(audit, "greeting"))


@pytest.fixture
def plan_of(tmp_path):
    usual = {"output": str(tmp_path), "seed": 0, "source_language": "en", "checks": GateSettings()}
    return lambda *stages, **keys: Plan(
        SimpleNamespace(**usual | {"greeting": "hello", "name": "Kim"} | keys, stages=stages)
    )


def make(plan, asset, models=None):
    step = Step(asset)
    partition = make_partition(plan, step, models or LoadedModels(Cache()), None)
    partition.write(plan.output.path(step), plan.fingerprint(step), plan.inputs(step))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda task: task.settings.name, "reads `name`, which is not among the settings that it declares"),
        (lambda task: task.audit, "no attribute 'audit'"),
        (lambda task: task.read("greeting", NOTES), "reads greeting, which is not in its `after`"),
        (lambda task: StageResult({"nots": []}), "makes the table nots"),
        (lambda task: StageResult({"notes": [{"not": "mistyped"}]}), "has no column not"),
        (lambda task: StageResult({"notes": pd.DataFrame({"not": ["mistyped"]})}), "has no column not"),
        (lambda task: task.gate().expect("empty_text", True, ""), "empty_text"),
    ],
)
def test_what_a_stage_does_not_declare_raises(plan_of, function, error):
    plan = plan_of(GREETING, replace(GREETING, name="other", make=function, study="toy"))
    with pytest.raises((AttributeError, KeyError), match=error):
        make(plan, "other")


def test_what_a_task_keeps_is_read_again_only_when_its_partitions_change(plan_of):
    models, reads = LoadedModels(Cache()), []

    def read(task):
        reads.append(task.read("greeting", NOTES)["note"].item())
        return reads[-1]

    def echo(task):
        return StageResult({"notes": [{"note": task.kept("greeting", read, "greeting")}]})

    stages, echoed = (GREETING, Stage("echo", echo, [NOTES], after=["greeting"], study="toy")), []
    for greeting in ("hello", "hello", "hi"):
        for asset in ("greeting", "echo"):
            make(plan := plan_of(*stages, greeting=greeting), asset, models)
        echoed += plan.output.read(Step("echo"))["note"].to_pylist()
    assert (reads, echoed) == (["hello", "hi"], ["hello", "hello", "hi"])


def test_a_setting_that_a_stage_starts_to_read_makes_it_stale(plan_of):
    later = replace(GREETING, settings=lambda audit, step: picked(audit, "greeting name"))
    make(plan_of(GREETING), "greeting")
    assert plan_of(later).state(Step("greeting")) == ("stale", "changed: name")


@pytest.mark.parametrize(
    ("bypasses_cache", "state"), [(False, ("stale", "Tertium was upgraded")), (True, ("done", None))]
)
def test_an_upgrade_makes_a_stage_stale_unless_its_model_would_run_again(plan_of, monkeypatch, bypasses_cache, state):
    stage = replace(GREETING, bypasses_cache=bypasses_cache)
    make(plan_of(stage), "greeting")
    monkeypatch.setattr("tertium.engine.stage.VERSION", 10**6)
    assert plan_of(stage).state(Step("greeting")) == state


@pytest.mark.parametrize(
    ("dimensions", "read", "mapping"),
    [
        ({"language": ["en", "fr"]}, ["fr"], type(None)),
        ({"dataset": ["a"], "language": ["en", "fr"]}, ["fr"], dg.MultiToSingleDimensionPartitionMapping),
        ({"language": ["fr"]}, ["en", "fr"], dg.AllPartitionMapping),
        ({"dataset": ["a"]}, ["en", "fr"], dg.AllPartitionMapping),
    ],
)
@pytest.mark.filterwarnings("ignore::dagster.BetaWarning")
def test_the_plan_and_dagster_agree_on_the_partitions_that_a_stage_reads(plan_of, dimensions, read, mapping):
    first = replace(GREETING, dimensions=lambda audit: {"language": ["en", "fr"]})
    second = Stage("second", note, [NOTES], dimensions=lambda audit: dimensions, after=["greeting"], study="toy")
    plan = plan_of(first, second)
    assert [step.key for step in plan.upstream(plan.steps("second")[-1])] == read
    assert type(stage_asset(second, plan).get_partition_mapping(dg.AssetKey("greeting"))) is mapping


def test_a_stage_runs_after_those_that_it_reads_wherever_it_is_listed(plan_of):
    plan = plan_of(replace(GREETING, name="reader", after=["greeting"], study="toy"), GREETING)
    assert [batch.job for batch in plan.batches(Selection(studies=("toy",)))] == ["greeting", "reader"]
