"""A key in an endpoint's address or request goes to the server, and nowhere else."""

import gzip
import json
import re
import tomllib

import duckdb
import pyarrow.parquet as pq
import pytest

from tertium.engine import plan
from tertium.engine.differences import differences
from tertium.models.config import ModelSource
from tertium.models.secrets import audit_without_secrets, without_secrets
from tertium.registry import load_audit
from tests.support.audits import Project

IN_PATH, IN_REQUEST = "opensesame", "tr0ub4dor&3"
REQUEST = {"reasoning_effort": "low", "top_k": 40, "gateway": {"pass": [IN_REQUEST]}}


@pytest.fixture
def asked(tmp_path, api):
    api.answer = lambda prompt: "A"
    endpoint = api.address.replace("/v1", f"/{IN_PATH}/v1")
    project = Project.of_starter(tmp_path / "audit", {}, languages=())
    project.settings["datasets"] = [{"name": "asked", "source": "starter", "task": "qa", "limit": 8}]
    project.settings["models"] = [{"id": "assistant", "endpoint": endpoint, "request": REQUEST}]
    return project


def content(path):
    if path.suffix == ".parquet":
        return f"{pq.read_metadata(path).metadata} {pq.read_table(path).to_pylist()}"
    if path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as database:
            return str(
                [database.sql(f'FROM "{name}"').fetchall() for (name,) in database.sql("SHOW TABLES").fetchall()]
            )
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode(errors="replace")


def leaking(project):
    files = (path for path in project.output.rglob("*") if path.is_file())
    return [path.name for path in files for text in [content(path)] if IN_PATH in text or IN_REQUEST[:9] in text]


def test_no_output_holds_a_secret_and_the_card_keeps_the_settings(asked, api):
    ran = asked.run()
    assert ran.code == 0, ran.err
    assert api.requests[0][1]["gateway"] == REQUEST["gateway"]
    assert leaking(asked) == []
    assert IN_PATH not in ran.out + ran.err
    assert "low" in (asked.output / "cards" / "assistant.md").read_text(encoding="utf-8").partition("effort")[2][:12]

    asked.settings["models"][0]["request"] = REQUEST | {"gateway": {"pass": ["another"]}}
    assert set(asked.status().values()) == {"stale"}


def test_partitions_that_were_stored_with_secrets_stay_current_and_are_published_without(asked, api, monkeypatch):
    asked.settings["models"][0]["recheck"] = False
    with monkeypatch.context() as unhidden:
        unhidden.setattr(plan, "without_secrets", lambda inputs: inputs)
        asked.run()
    assert "warehouse.duckdb" in leaking(asked)
    assert asked.work() == []

    sent = len(api.requests)
    asked.settings["statistics"]["flips"] += 1
    assert asked.run().code == 0
    assert len(api.requests) == sent
    assert not {"warehouse.duckdb", "assistant.md", "report.html"} & set(leaking(asked))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://api.openai.com/v1", "https://api.openai.com/v1"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", None),
        ("http://[::1]:8000/api/v1", None),
        ("https://gate.example/v1/KEY/openai", "https://gate.example/v1/*/openai"),
        ("https://gate.example/v1;KEY#KEY", "https://gate.example/*#*"),
        ("https://me:KEY@gate.example/v1?code=KEY", "https://*@gate.example/v1?*"),
    ],
)
def test_an_address_keeps_its_host_and_the_usual_parts_of_its_path(address, shown):
    hidden = without_secrets({"judge": {"endpoint": address}}, lambda secret: secret and "*")
    assert hidden == {"judge": {"endpoint": shown or address}}


def test_stored_inputs_are_hidden_once_and_a_local_models_are_left_alone():
    local = {"endpoint": None, "request": {"chat_template_kwargs": {"mood": "calm"}}}
    remote = {"endpoint": "http://host/v1", "request": REQUEST | {"pin": 4815162342, "seed": 4815162343}}
    once = without_secrets({"models": [local, remote]})
    assert without_secrets(once) == once
    assert once["models"][0] == local
    text = json.dumps(once)
    assert [each in text for each in (IN_REQUEST, "4815162342", "4815162343", '"top_k": 40')] == [False] * 2 + [
        True
    ] * 2


def test_a_diff_with_a_stored_record_neither_quotes_a_secret_nor_takes_its_hiding_for_a_change():
    stored = {"endpoint": f"http://host/{IN_PATH}/v1", "request": {"user": IN_REQUEST}}
    assert list(differences(stored, without_secrets(stored))) == []
    [changed] = differences(stored, without_secrets(stored | {"request": {"user": "another"}}))
    assert changed.path == ("request", "user")
    assert IN_REQUEST not in changed.text


def test_a_stored_failure_is_shown_without_its_secrets(asked):
    now = plan.Plan(load_audit(asked.file))
    [step] = now.steps("models")
    now.output.record_failure(step, now.fingerprint(step), f"http://host/{IN_PATH}/v1 cannot be reached")
    assert re.fullmatch(r"http://host/hidden-\w{8}/v1 cannot be reached", now.state(step).reason)


def test_a_servers_error_and_the_settings_repr_show_no_secret():
    request = {"headers": {"authorization": "Bearer sk-1234567"}, "pass": 'a "quoted" one'}
    source = ModelSource(model="m", endpoint="http://host/ключ-ключ/v1", request=request)
    said = f"POST /%D0%BA%D0%BB%D1%8E%D1%87-%D0%BA%D0%BB%D1%8E%D1%87/v1 {json.dumps(request)}: sk-1234567 is wrong"
    shown = f"{source.without_secrets(said)} {source.address} {source!r}"
    assert [each for each in ("%D0", "ключ", "1234567", "quoted") if each in shown] == []
    assert "is wrong http://host/hidden-" in shown


@pytest.mark.parametrize(
    "text",
    [
        '[[models]]\nid = "m"\nendpoint = "https://host/KEY/v1"',
        '[[models]]\r\nid = "m"\r\nendpoint = "https://host/v1"\r\n[models.request.auth]\r\nas = """KEY"""',
        'models = [{ id = "m" }]\n[translator.languages]\nfr = { endpoint = "http://host/v1", request.user = "KEY" }',
        'models = [{ id = "m" }]\n# endpoint = "https://host/KEY/v1"',
        'models = [{ id = "m" }]\noutput = "s3://me:KEY@bucket/prefix"',
    ],
)
def test_an_audit_file_loses_its_secrets_and_stays_an_audit_file(text):
    shown = audit_without_secrets(text)
    assert "KEY" not in shown
    assert tomllib.loads(shown)["models"][0]["id"] == "m"


def test_an_audit_file_without_secrets_is_kept_as_it_was_written():
    text = '# The weekly audit\n[[models]]\nid = "m"\nendpoint = "https://host/v1"\napi_key_env = "MY_KEY"\n'
    assert audit_without_secrets(text) == text
