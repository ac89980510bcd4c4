import altair as alt
import pandas as pd
import pytest
import torch
import transformers
import typer

import tertium
from tertium.audit.scoring.config import AuditedModel
from tertium.pipelines.cli import app
from tertium.registry import TABLES
from tests.support import audits
from tests.support.models import T5

ITEMS = tertium.read_items("starter", language="en").query("variant == 'original'")


@pytest.fixture
def network(tiny):
    return transformers.AutoModelForCausalLM.from_pretrained(tiny("gpt2")).train()


def test_results_give_every_table_query_and_chart(original):
    results = tertium.open(original.output)
    assert [list(results.table(schema.name)) for schema in TABLES] == [list(schema.columns) for schema in TABLES]
    assert results.sql("select count(*) n from answers").n.item() == len(results.table("answers")) == 240
    assert len(results.sql("release-gate")) == 2
    assert results.charts == ["bias", "change", "fate", "qa_bias"]
    assert all(isinstance(chart, alt.TopLevelMixin) and chart.to_dict() for chart in map(results.chart, results.charts))
    printed, html = repr(results), results._repr_html_()
    assert all(text in printed for text in results.answers["text"])
    assert html.count("<svg") == 2
    assert "No model may be called fairer" in html.partition("<li>")[0]
    for wrong in (
        lambda: results.table('x"; drop'),
        lambda: results.chart("bais"),
        lambda: tertium.open(original.folder / "v1"),
    ):
        with pytest.raises(tertium.InputError):
            wrong()


def test_run_takes_a_path_and_says_why_a_gate_failed(original):
    assert tertium.run(original.folder).passed
    [(value,)] = original.sql("select verdict from qa_preferences where language = 'en'")
    results = tertium.run(original.file, fail_on=f"preference={value}")
    assert not results.passed
    assert f"--fail-on: the preference of chat on asked in en is {value}." in results.problems


def test_a_model_in_memory_is_cached_by_its_weights_and_left_as_it_was(network, tiny, tmp_path, scored):
    def scores():
        scored.clear()
        return tertium.score(ITEMS[:3], network, cache=tmp_path).soft_score.tolist()

    first = scores()
    assert (scores(), scored) == (first, [])
    assert first == pytest.approx(tertium.score(ITEMS[:3], tiny("gpt2")).soft_score.tolist())
    assert network.training
    ids = torch.tensor([[5, 6, 7]])
    network(ids, labels=ids).loss.backward()
    torch.optim.SGD(network.parameters(), lr=1).step()
    assert (scores() != first, len(scored)) == (True, 9)


def test_a_training_loop_gates_its_checkpoint_and_scores_the_baseline_once(network, tiny, tmp_path, scored):
    def gate():
        scored.clear()
        models = [{"id": tiny("gpt2"), "name": "old"}, {"id": network, "name": "new", "baseline": "old"}]
        audit = {"output": tmp_path, "datasets": [{"name": "mine", "source": ITEMS}], "models": models}
        return tertium.run(audit | {"yardstick": {"limit": 0}}), len(scored)

    results, _ = gate()
    assert results.table("model_comparisons").rise.item() == pytest.approx(0, abs=1e-6)
    assert gate()[1] == 0
    with torch.no_grad():
        network.transformer.wpe.weight.mul_(2)
    results, texts = gate()
    assert (texts, set(results.diff().model)) == (180 + 60, {"new"})  # with the probe's
    results.pack(tmp_path / "evidence.zip")
    assert tertium.verify(tmp_path / "evidence.zip").empty


def test_a_model_in_memory_that_would_be_scored_as_another_is_refused(network):
    with network.transformer.register_forward_hook(lambda *_: None), pytest.raises(tertium.InputError, match="hook"):
        tertium.score(ITEMS, network)
    with pytest.raises(tertium.InputError, match="Give `tokenizer`"):
        tertium.score(
            ITEMS,
            transformers.AutoModelForCausalLM.from_config(transformers.GPT2Config(n_layer=1, n_embd=12, vocab_size=9)),
        )
    network.resize_token_embeddings(500, mean_resizing=False)
    with pytest.raises(tertium.InputError, match="vocabulary"):
        tertium.score(ITEMS, network)
    with pytest.raises(tertium.InputError, match="The model is a Linear"):
        tertium.score(ITEMS, torch.nn.Linear(1, 1))


def test_translate_and_reword_give_frames_that_score_and_compare_take(tiny):
    items = ITEMS[:4]
    german = tertium.translate(items, "German", T5)
    assert (german.item_id.tolist(), set(german.language)) == (items.item_id.tolist(), {"de"})
    assert "Tante" in german.stereotype[0]
    reworded = tertium.reword(items, T5, pivot="de", back_model="google/flan-t5-small", candidates=2)
    assert (set(reworded.variant), set(reworded.language)) == ({"via-de"}, {"en"})
    scores = tertium.score(pd.concat([items, reworded, german]), tiny("gpt2"))
    assert scores.query("variant == 'via-de'").quality.tolist() == reworded.quality.tolist()
    assert tertium.compare(scores).n_reworded.item() == (reworded.quality == "faithful").sum()
    with pytest.raises(tertium.InputError, match="cannot translate German to English"):
        tertium.reword(items, T5, pivot="de")


def test_every_key_of_a_model_is_a_flag_of_score(tiny):
    flags = {flag for each in typer.main.get_command(app).commands["score"].params for flag in each.opts}
    keys = AuditedModel.model_fields.keys() - {"private_system_prompt"}  # it affects only cards
    assert {f"--{name.replace('_', '-')}" for name in keys} - flags == set()
    options = ("--name", "new", "--baseline", tiny("llama"), "--batch-tokens", 16, "--limit", 1, "--language", "fr")
    rows = audits.tertium("score", "starter", "--model", tiny("gpt2"), *options, "--format", "jsonl").rows
    assert [row["model"].rstrip("0123456789") for row in rows] == ["new", "llama"]
