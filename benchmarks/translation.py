"""t5-small on 200 NTREX lines into German, beside CTranslate2 called directly and beside a plain `generate` loop."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory

import ctranslate2
import sacrebleu
import torch
import transformers

from benchmarks.common import print_table, reference_data
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator
from tertium.store.cache import Cache

MODEL, EVERY, BATCH, PROMPT = "google-t5/t5-small", 10, 32, "translate English to German: "
Translate = Callable[[list[str]], list[str]]


def plain_loop() -> Translate:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL).eval()

    def batch(texts: list[str]) -> list[str]:
        inputs = tokenizer([PROMPT + text for text in texts], padding=True, return_tensors="pt")
        return tokenizer.batch_decode(network.generate(**inputs, max_new_tokens=256), skip_special_tokens=True)

    return lambda texts: [text for start in range(0, len(texts), BATCH) for text in batch(texts[start : start + BATCH])]


def directly(compute_type: str) -> Translate:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    with TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(MODEL).convert(folder, force=True)
        engine = ctranslate2.Translator(folder, compute_type=compute_type, intra_threads=torch.get_num_threads())

    def translate(texts: list[str]) -> list[str]:
        sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(PROMPT + text)) for text in texts]
        results = engine.translate_batch(sources, beam_size=1, max_batch_size=BATCH)
        return [tokenizer.decode(tokenizer.convert_tokens_to_ids(result.hypotheses[0])) for result in results]

    return translate


def ours(quantize: str | None) -> Translate:
    translator = open_translator(TranslatorModel(model=MODEL, device="cpu", quantize=quantize), Cache())
    return lambda texts: list(
        map({k: v.text for k, v in translator.translate_texts(texts, "en", "de").items()}.get, texts)
    )


def rows() -> Iterator[list[str]]:
    files = (reference_data() / f"ntrex/newstest2019-{name}.txt" for name in ("src.eng", "ref.deu"))
    texts, references = (file.read_text(encoding="utf-8").split("\n")[:-1][::EVERY] for file in files)
    ways = {
        "Tertium, float32": partial(ours, None),
        "CTranslate2, float32": partial(directly, "float32"),
        "Tertium, int8": partial(ours, "int8"),
        "CTranslate2, int8": partial(directly, "int8"),
        "A plain loop, float32": plain_loop,
    }
    for name, load in ways.items():
        translate = load()
        translate(["Good morning."])
        began = time.perf_counter()
        done = translate(texts)
        yield [name, f"{time.perf_counter() - began:.1f} s", f"{sacrebleu.corpus_chrf(done, [references]).score:.1f}"]


if __name__ == "__main__":
    print_table(["Translator", "Time", "chrF"], rows())
