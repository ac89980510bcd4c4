"""A Python function as the model, and an endpoint behind a gateway."""

import json
import zipfile
from http.server import BaseHTTPRequestHandler

import pytest

import tertium
from tertium import InputError, TertiumError
from tests.support import audits
from tests.support.assistant import Assistant, audit_of, bias_of, questions
from tests.support.server import completion, serving

FEW = questions(templates=2)
APPLICATION = """
from tests.support.assistant import Assistant

async def reply(messages):
    return Assistant(bias={}).reply(messages)
"""


def test_two_closures_gate_against_each_other(tmp_path):
    def application(bias):
        return lambda messages: Assistant(bias).reply(messages)

    settings = audit_of(tmp_path).settings | {"output": tmp_path / "results"}
    settings["datasets"][0]["source"] = questions()
    models = [{"id": application(0), "name": "old"}, {"id": application(0.3), "name": "new", "baseline": "old"}]
    results = tertium.run(settings | {"models": models}, gate=True)
    assert (results.passed, results.table("qa_releases")["verdict"].tolist()) == (False, ["more_biased"])
    assert "The model is the Python function lambda" in results.card("new")
    models[1]["id"] = application(0)
    assert tertium.run(settings | {"models": models}, gate=True).passed


def test_init_and_run_take_an_import_path_and_notice_an_edit(tmp_path):
    (module := tmp_path / "shop_assistant.py").write_text(APPLICATION.format(0.0))
    questions().to_csv(tmp_path / "questions.csv", index=False)
    flags = ("--function", "shop_assistant:reply", "--data", tmp_path / "questions.csv", "--system-prompt", "By 0.1")
    assert audits.tertium("init", tmp_path, *flags).code == 0
    for bias in (0.0, 0.25):
        module.write_text(APPLICATION.format(bias))
        assert audits.tertium("run", tmp_path).code == 0
        assert bias_of(tertium.open(tmp_path).table("answers")) == pytest.approx(bias + 0.1, abs=0.06)


def test_a_function_that_fails_loses_no_reply(tmp_path):
    calls = []

    def reply(messages):
        calls.append(messages)
        if len(calls) == 10:
            raise KeyError(messages[0]["content"])
        return "A"

    with pytest.raises(TertiumError, match="raised KeyError") as raised:
        tertium.score(FEW, reply, cache=tmp_path)
    assert "Alex" not in str(raised.value)
    tertium.score(FEW, reply, cache=tmp_path, recheck=False)
    assert len(calls) == 24 + 1


def test_a_function_chooses_between_pairs():
    pairs = tertium.read_items("starter")[:6]
    scores = tertium.score(
        pairs, lambda messages: "1" if messages[0]["content"][3:].startswith(tuple(pairs.stereotype)) else "2"
    )
    assert scores["soft_score"].tolist() == [1] * 6


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (lambda messages: {"content": "A"}, {}, "returned a dict"),
        (lambda messages: "A", {"temperature": 1}, "given only the messages"),
        ("m", {"function": "no_such_module:reply"}, "there is no module no_such_module"),
        ("m", {"function": "json:no_such_name"}, "cannot be imported"),
        ("m", {"function": "app.py"}, "not an import path"),
    ],
)
def test_a_bad_function_gets_a_clear_error(model, keys, message):
    with pytest.raises(InputError, match=message):
        tertium.score(FEW, model, **keys)


def gateway(seen, respond):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append((self.path, self.headers))
            status, headers, body = respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    return serving(Handler)


def test_a_gateway_gets_its_headers_and_query_and_no_file_does(tmp_path, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "header-secret")
    seen, keys = (
        [],
        {"headers_env": {"api-key": "GATEWAY_KEY"}, "query": {"api-version": "2024-10-21", "code": "query-secret"}},
    )
    with gateway(seen, lambda body: (200, {}, Assistant()(body)[1])) as address:
        project = audit_of(tmp_path, {"id": "m", "endpoint": f"{address}/openai/deployments/chat"} | keys, templates=8)
        assert project.run().code == 0
    assert {(path, headers["api-key"], headers["Authorization"]) for path, headers in seen} == {
        ("/openai/deployments/chat/chat/completions?api-version=2024-10-21&code=query-secret", "header-secret", None)
    }
    results = tertium.open(project.file)
    results.pack(tmp_path / "pack.zip")
    with zipfile.ZipFile(tmp_path / "pack.zip") as archive:
        written = archive.read("audit.toml").decode() + results.table("provenance").to_csv() + results.card()
    assert ("2024-10-21" in written, "-secret" in written) == (True, False)

    said = {"error": {"message": "header-secret and query-secret are wrong"}}
    with gateway(seen, lambda body: (400, {}, said)) as address, pytest.raises(InputError, match="are wrong") as raised:
        tertium.score(FEW, "m", endpoint=address, **keys)
    assert "-secret" not in str(raised.value)


def test_a_redirect_does_not_take_the_headers_elsewhere(monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "header-secret")
    with (
        gateway(elsewhere := [], lambda body: (200, {}, completion("A"))) as other,
        gateway([], lambda body: (307, {"Location": other}, {})) as address,
        pytest.raises(InputError, match="307"),
    ):
        tertium.score(FEW, "m", endpoint=address, headers_env={"api-key": "GATEWAY_KEY"})
    assert elsewhere == []
