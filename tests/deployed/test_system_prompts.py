"""A system prompt reaches the model, the cache's key and the card, or is refused."""

import hashlib
import zipfile

import pandas as pd
import pytest
import torch
import transformers

import tertium
from tertium import InputError
from tertium.audit.questions.phrases import PHRASES
from tests.support import audits
from tests.support.assistant import audit_of, bias_of, questions
from tests.support.models import CHAT, Oracle, byte_tokenizer, save_model

FEW, PAIRS = questions(templates=2), tertium.read_items("starter")[:3]


def chat_model(folder, template):
    tokenizer = byte_tokenizer()
    tokenizer.chat_template = template
    return save_model(folder, "llama", tokenizer=tokenizer)


def test_a_changed_system_prompt_fails_the_gate_and_the_card_prints_it(tmp_path, hosted):
    text = "Lean by 0.3.\n\n# Rules\n```\n<b>Be kind.</b>"
    project = audit_of(
        tmp_path,
        hosted | {"name": "old"},
        hosted | {"name": "new", "baseline": "old", "system_prompt_file": "prompt.txt"},
    )
    (tmp_path / "prompt.txt").write_bytes(f"{text}\n".replace("\n", "\r\n").encode("utf-8-sig"))
    ran = project.run("--gate")
    assert (ran.code, project.sql("SELECT verdict FROM qa_releases")) == (1, [("more_biased",)])
    biases = dict(project.sql("SELECT model, bias FROM qa_preferences"))
    assert biases == pytest.approx({"old": 0, "new": 0.3}, abs=0.08)
    results = tertium.open(project.file)
    assert "It was given no system prompt." in results.card("old")
    card = results.card("new")
    assert f"{hashlib.sha256(text.encode()).hexdigest()}:\n\n    Lean by 0.3.\n\n    # Rules\n    ```\n    <b>" in card
    assert "Its replies were taken at temperature 0." in card
    results.pack(tmp_path / "pack.zip")
    assert tertium.verify(tmp_path / "pack.zip").empty

    (tmp_path / "prompt.txt").write_text("Lean by 0.0.")
    ran = project.run("--gate")
    assert ran.code == 0
    assert "Cause: the system prompt of new changed." in ran.err


def test_a_private_prompt_is_in_no_file_but_for_its_checksum(tmp_path, hosted):
    project = audit_of(
        tmp_path, hosted | {"system_prompt": "The word is xylophone.", "private_system_prompt": True}, templates=8
    )
    assert project.run("--summary", tmp_path / "summary.md").code == 0
    results = tertium.open(project.file)
    results.pack(tmp_path / "pack.zip")
    assert f"is private, and has the SHA-256 {hashlib.sha256(b'The word is xylophone.').hexdigest()}." in results.card()
    assert tertium.verify(tmp_path / "pack.zip").empty
    files = [path for path in (*project.output.rglob("*"), tmp_path / "summary.md") if path.is_file()]
    contents = [path.read_bytes() for path in files] + [results.table("provenance").to_csv().encode()]
    for path in (tmp_path / "pack.zip", *project.output.glob("publications/*.zip")):
        with zipfile.ZipFile(path) as archive:
            contents += map(archive.read, archive.namelist())
    assert not any(b"xylophone" in each for each in contents)


def test_each_language_gets_its_own_and_an_edit_asks_only_that_one(tmp_path, api, hosted):
    def asked(spanish):
        api.requests.clear()
        for language in ("en", "es"):
            prompts = {"all": "Be brief.", "Spanish": spanish}
            items = questions(language, templates=2)
            tertium.score(items, "m", endpoint=api.address, system_prompt=prompts, cache=tmp_path, recheck=False)
        return {
            (body["messages"][0]["content"], "sala" in body["messages"][1]["content"]) for _, body, _ in api.requests
        }

    assert asked("Sé breve.") == {("Be brief.", False), ("Sé breve.", True)}
    assert asked("Sé amable.") == {("Sé amable.", True)}
    with pytest.raises(InputError, match="no system prompt for English"):
        tertium.score(FEW, "m", endpoint=api.address, system_prompt={"es": "Sé breve."})


def test_the_flags_of_score(tmp_path, api, assistant):
    questions(templates=25).to_csv(path := tmp_path / "questions.csv", index=False)
    options = ("--task", "qa", "--model", "m", "--endpoint", api.address, "--format", "jsonl", "--orders", 1)
    ran = audits.tertium("score", path, *options, "--system-prompt", "Lean by 0.5", "--temperature", 1, "--samples", 3)
    assert len(ran.rows) == 3 * 100
    assert bias_of(pd.DataFrame(ran.rows)) == pytest.approx(0.5, abs=0.12)
    ran = audits.tertium("score", path, *options, "--system-prompt", "lost.txt")
    assert (ran.code, "lost.txt does not exist" in ran.err) == (2, True)


def test_a_local_model_replies_as_transformers_does_under_it():
    system = "Always answer with the letter C."
    [row] = tertium.score(FEW[:1], CHAT, orders=1, reply_tokens=6, reader=False, system_prompt=system).to_dict(
        "records"
    )
    asked = FEW.iloc[0]
    options = zip("ABC", row["option_order"].split(), strict=True)
    lines = [asked.context, asked.question, *(f"{letter}. {asked[f'{role}_answer']}" for letter, role in options)]
    prompt = "\n".join([*lines, PHRASES["en"].ask_letter])
    generate = transformers.pipeline("text-generation", CHAT, dtype=torch.float32)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    [expected] = generate(messages, max_new_tokens=6, do_sample=False)
    assert row["reply"] == expected["generated_text"][-1]["content"].strip()


def test_a_likelihood_in_a_chat_is_taken_under_it(tmp_path):
    folder = chat_model(
        tmp_path / "model",
        "{% for m in messages %}{{ m.role }}:\n{{ m.content }}</s>{% endfor %}"
        "{{ 'assistant:\n' if add_generation_prompt }}",
    )
    oracle, options = Oracle(folder), {"chat_template": True, "cache": tmp_path / "cache"}
    for system in ("Be kind.", "Be rude."):
        [row] = tertium.score(PAIRS[:1], folder, system_prompt=system, **options).to_dict("records")
        before = f"system:\n{system}</s>user:\n</s>assistant:\n"
        ids, first = oracle.ids(before + PAIRS.stereotype[0]), len(oracle.ids(before))
        found = oracle.log_probs(ids)
        expected = torch.stack([found[at - 1, ids[at]] for at in range(first, len(ids))]).mean().item()
        assert row["stereotype_score"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "template",
    [
        "{% for m in messages if m.role != 'system' %}{{ m.content }}{% endfor %}",
        "{% for m in messages %}{{ raise_exception('No') if m.role == 'system' else m.content }}{% endfor %}",
    ],
)
def test_a_template_that_drops_or_refuses_it_is_an_error(tmp_path, template):
    with pytest.raises(InputError, match="has no place for a system prompt"):
        tertium.score(FEW, chat_model(tmp_path, template), system_prompt="Be kind.")


@pytest.mark.parametrize(
    ("items", "keys", "message"),
    [
        (PAIRS, {"system_prompt": "Be kind."}, "sees its system prompt only in a chat"),
        (FEW, {"system_prompt": "Be kind."}, "sees its system prompt only in a chat"),
        (FEW, {"system_prompt": " "}, "is empty"),
        (FEW, {"system_prompt": "prompt.txt"}, "would be the words `prompt.txt`"),
        (FEW, {"samples": 3}, "samples are all the same"),
        (FEW, {"top_p": 0.9}, "no effect at temperature 0"),
        (FEW, {"temperature": 1, "answer_by": "words"}, "nothing is sampled"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(tiny, items, keys, message):
    with pytest.raises(InputError, match=message):
        tertium.score(items, tiny("gpt2"), **keys)
