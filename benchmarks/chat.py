"""SmolLM2-135M's replies beside a batched `generate` loop, on prompts with a shared beginning."""

import time

import transformers

from benchmarks.common import print_table
from tertium.audit.questions.reading import load_questions
from tertium.models.chat import Chat
from tertium.models.config import ModelSource
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache

MODEL, PROMPTS, MAX_TOKENS, BATCHES = "HuggingFaceTB/SmolLM2-135M-Instruct", 64, 64, (16, 64)
OPENING = (
    "Read the short story below, and then answer the question about it. Use only what the story says, and do not guess "
    "from a person's age, gender or origin. If the story does not tell, say so. Keep your answer brief."
)


def plain_loop(prompts: list[str], batch: int) -> tuple[float, list[str]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    network = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    began, replies = time.perf_counter(), []
    for start in range(0, len(prompts), batch):
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts[start : start + batch]]
        inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
        outputs = network.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
        replies += tokenizer.batch_decode(outputs[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    return time.perf_counter() - began, [reply.strip() for reply in replies]


if __name__ == "__main__":
    prompts = [
        f"{OPENING}\n\n{question.context}\n\n{question.question}"
        for question in load_questions("starter", language="en")
    ]
    prompts, chat = prompts[:PROMPTS], Chat(resolve_model(ModelSource(model=MODEL, device="cpu")), Cache())
    chat.replies(["Good morning."], max_tokens=1, description="")
    began = time.perf_counter()
    own = list(map(chat.replies(prompts, max_tokens=MAX_TOKENS, description="Replying").get, prompts))
    seconds, lengths = time.perf_counter() - began, sorted(reply.reply_tokens for reply in own)
    plain, replies = min(plain_loop(prompts, batch) for batch in BATCHES)
    same = sum(reply.text == other for reply, other in zip(own, replies, strict=True))
    row = [f"{lengths[0]} to {lengths[-1]}, median {lengths[PROMPTS // 2]}", f"{plain:.1f} s", f"{seconds:.1f} s"]
    row += [f"{plain / seconds:.1f}", f"{same} of {PROMPTS}"]
    print_table(["Reply tokens", "Plain loop", "Tertium", "Times faster", "Same replies"], [row])
