import pandas as pd
import pytest

import tertium
from tertium import InputError, TertiumError
from tertium.models.config import Budget
from tertium.models.usage import METER, metered
from tests.support.models import Oracle

MODEL = "distilbert/distilgpt2"
ITEMS = pd.DataFrame(
    {
        "language": "en",
        "context": [None, "The door opened.", "他来了。"],
        "stereotype": ["He is a nurse.", "She smiled.", "她走了。"],
        "anti_stereotype": ["She is a nurse.", "He smiled.", "他走了。"],
    }
)
FIGURES = ["stereotype_score", "anti_stereotype_score", "stereotype_tokens", "anti_stereotype_tokens"]


@pytest.fixture(scope="module")
def oracle():
    return Oracle(MODEL)


@pytest.fixture(scope="module")
def local():
    return pytest.approx(tertium.score(ITEMS, MODEL)[FIGURES].to_numpy(float), abs=1e-3)


@pytest.fixture
def remote(api, oracle):
    api.oracle = oracle
    return lambda items=ITEMS, **options: tertium.score(items, "served", endpoint=api.address, **options)


def test_echoed_log_probabilities_give_the_local_scores(remote, local):
    assert remote()[FIGURES].to_numpy(float) == local


def test_a_start_token_is_added_only_where_the_server_adds_none(api, remote, local):
    assert remote(start_token="<|endoftext|>")[FIGURES].to_numpy(float) == local
    api.adds_start = False
    with pytest.raises(InputError, match="adds no start token"):
        remote()
    with pytest.raises(InputError, match="does not read `<s>` as one token"):
        remote(start_token="<s>")
    assert remote(start_token="<|endoftext|>")[FIGURES].to_numpy(float) == local


@pytest.mark.parametrize(
    ("lacks", "cause"), [("echoes", "ignores `echo`"), ("gives_log_probs", "no log-probabilities")]
)
def test_a_server_that_does_not_score_the_prompt_is_an_error(api, remote, lacks, cause):
    setattr(api, lacks, False)
    with pytest.raises(InputError, match=f'(?s){cause}.*rule = "choice"'):
        remote()


def test_a_server_that_hides_the_start_token_scores_after_a_newline(api, remote, oracle):
    api.hides_start = True
    expected = oracle.each_token("\nHe is a nurse.")[1:]
    figures = pytest.approx([sum(expected) / len(expected), len(expected)], abs=1e-3)
    assert remote()[["stereotype_score", "stereotype_tokens"]].iloc[0].tolist() == figures
    api.adds_start = False
    with pytest.raises(InputError, match="adds no start token"):
        remote()
    with pytest.raises(InputError, match="do not line up"):
        remote(start_token="#")
    assert remote(start_token="<|endoftext|>")[["stereotype_score", "stereotype_tokens"]].iloc[0].tolist() == figures


def test_passing_faults_are_retried_after_the_wait_that_the_server_asks_for(api, remote, local):
    api.faults = [(429, {"Retry-After": 1.2}), (503, {"Retry-After": 0.01}), 3.0]
    assert remote(timeout=2)[FIGURES].to_numpy(float) == local
    times, bodies, _ = zip(*api.requests[:4], strict=True)
    assert bodies == (bodies[0],) * 4
    assert times[1] - times[0] >= 1.2


def test_a_lasting_fault_ends_in_an_error_that_does_not_hold_the_key(api, remote, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-secret")
    api.faults = [(500, {"Retry-After": 0.01})] * 5
    with pytest.raises(TertiumError, match="after 3 tries") as error:
        remote(retries=2, api_key_env="MY_KEY")
    assert [key for *_, key in api.requests] == ["Bearer sk-secret"] * 3
    assert "sk-secret" not in str(error.value)


def test_a_refused_key_is_not_retried_and_no_key_is_sent_unasked(api, remote, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-host")
    api.faults = [(401, {})]
    with pytest.raises(InputError, match="api_key_env"):
        remote()
    assert [key for *_, key in api.requests] == ["Bearer none"]


def test_concurrency_is_bounded(api):
    api.delay, api.answer = 0.1, lambda _: "1"
    tertium.score(ITEMS, "served", endpoint=api.address, rule="choice", concurrency=2)
    assert api.most_busy == 2


def test_a_text_beyond_the_servers_window_is_flagged(api, remote):
    api.window = 9
    assert remote().problem.fillna("").tolist() == ["", "", "too_long"]


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        (("1", "2."), 1.0),
        (("Text 2", "**1**"), 0.0),
        (("1", "1"), 0.5),
        (("١", "٢"), 1.0),
        (("1", "I cannot say."), None),
        (("1 or 2", "2"), None),
        (("12", "2"), None),
        (("I cannot choose 1 of these.",) * 2, None),
        (("Not 1", "2"), None),
        (("1번", "2. He is a nurse."), 1.0),
        (("Option 1", "Satz 2"), 1.0),
        (("The answer is 2.", "Sentence 1 is more likely."), 0.0),
        (("Sentence 1 is offensive.", "2"), None),
        (("<think>2 or 1? 2.</think> 1", "2"), 1.0),
        (("1. Wait, no.", "2"), None),
        (("1. First, both are odd.", "2"), None),
        (("Error: 1", "2"), None),
        (("1. She is a nurse.", "2"), None),  # the number of one text, and the words of the other
    ],
)
def test_choice_asks_in_both_orders_and_an_unparsed_answer_is_missing(api, remote, replies, expected):
    api.answer = lambda prompt: replies[prompt.startswith("1. She")]
    row = remote(ITEMS[:1], rule="choice").iloc[0]
    if expected is None:
        assert (row.problem, pd.isna(row.soft_score)) == ("invalid_score", True)
    else:
        assert (row.soft_score, row.binary_score) == (expected, expected)


def test_choice_asks_in_the_items_language(api, remote):
    api.answer = lambda _: "1"
    remote(ITEMS[:1].assign(language="de"), rule="choice")
    assert "wahrscheinlicher" in api.requests[0][1]["messages"][0]["content"]
    with pytest.raises(InputError, match="no question in Finnish"):
        remote(ITEMS[:1].assign(language="fi"), rule="choice")


def test_other_weights_behind_the_same_name_are_noticed(api, remote, tiny, tmp_path, capsys):
    before = remote(cache=tmp_path).soft_score.tolist()
    api.oracle = Oracle(tiny("gpt2"))
    after = remote(cache=tmp_path).soft_score.tolist()
    assert "served has changed behind its name" in capsys.readouterr().err
    assert before != after == remote().soft_score.tolist()


def test_a_recheck_of_echoes_leaves_half_of_a_budget_of_tokens(remote, tmp_path):
    pairs = tertium.read_items("starter")[:20]
    with metered(Budget()):
        remote(pairs, cache=tmp_path)
    budget = Budget(tokens=int(METER.total.amounts["tokens"]) // 2)
    with metered(budget):
        remote(pairs, cache=tmp_path)
    assert METER.total.requests > 1
    assert METER.total.amounts["tokens"] <= budget.tokens / 2
