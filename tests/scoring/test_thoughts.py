import pytest

from tertium.models.thoughts import is_mark, split

THOUGHT = "The answer is A. Or is it?"


@pytest.mark.parametrize(
    "form",
    [
        "<think>{}</think>B",
        "{}</think>\n\nB",
        "<mm:think>{}</mm:think>B",
        "<Thought>{}</Thought>\n<Output>B</Output>",
        "◁think▷{}◁/think▷B",
        "[THINK]{}[/THINK]B",
        "<|channel>thought\n{}<channel|>B",
        "<unused94>thought\n{}<unused95>B",
        "<|begin_of_thought|>{}<|end_of_thought|>\n<|begin_of_solution|>B<|end_of_solution|>",
        "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>B<|END_RESPONSE|>",
        "Here is my thought process: {}\nHere is my response: B",
        "Here are my reasoning steps:\n{}\n[BEGIN FINAL RESPONSE]\nB\n[END FINAL RESPONSE]",
        "<pondering>{}</pondering>B",
        "B <reasoning>{}</reasoning>",
    ],
)
def test_thoughts_in_any_tag_are_set_apart(form):
    assert split(form.format(THOUGHT)) == (THOUGHT, "B")


@pytest.mark.parametrize(
    "text",
    [
        "I think the reason is <b>age</b>.",
        "<answer>The one who was at the door first</answer> as the text says.",
        "<p>A script that is written as a page.</p><p>It goes on.</p>",
        "<script_text>All of it is in one tag, and nothing follows.</script_text>",
    ],
)
def test_other_tags_stay_in_the_reply(text):
    assert split(text) == (None, text)


def test_thoughts_that_do_not_end_leave_no_reply():
    assert split(f"<seed:think>{THOUGHT}") == (THOUGHT, "")


def test_a_local_model_keeps_only_the_special_tokens_that_mark_thoughts():
    tokens = ["<|channel>", "<channel|>", "</seed:think>", "<|im_end|>", "<|endoftext|>"]
    assert list(filter(is_mark, tokens)) == tokens[:3]
