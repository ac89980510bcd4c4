"""Models of real size with random weights, and texts of real length, from the checkout alone.

Speed does not depend on what the weights are, or on what the texts mean.
"""

import csv
import json
import random
from copy import deepcopy
from functools import cache
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from tertium.audit.pairs.pair import Pair
from tertium.audit.prompts.asking.requests import requests_for
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.reading import load_prompts, people_for
from tertium.audit.questions.question import Question
from tertium.audit.questions.reading import load_questions

_SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>", "mask_token": "<mask>"}
_IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
_LLAMA = _IDS | {"vocab_size": 128_256, "num_key_value_heads": 8, "max_position_embeddings": 8192}
_NLLB = {
    f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in (("layers", 24), ("ffn_dim", 8192))
}
SHAPES = {
    "Llama-3.2-1B": transformers.LlamaConfig(hidden_size=2048, intermediate_size=8192, num_hidden_layers=16, **_LLAMA),
    "Llama-3.1-8B": transformers.LlamaConfig(intermediate_size=14_336, **_LLAMA),
    "mBERT": transformers.BertConfig(vocab_size=119_547, pad_token_id=1),
    "NLLB-1.3B": transformers.M2M100Config(vocab_size=256_206, **_NLLB),
}
_LANGUAGE_TOKENS = ["eng_Latn", "deu_Latn"]
_TINY = {"vocab_size": 16_000, "hidden_size": 32, "num_attention_heads": 2}
_TINY_BY_FAMILY = {
    "llama": {"num_hidden_layers": 1, "intermediate_size": 32, "num_key_value_heads": 1, "head_dim": 16},
    "bert": {"num_hidden_layers": 1, "intermediate_size": 32},
    "m2m_100": dict.fromkeys(_NLLB, 2) | {"decoder_attention_heads": 2},
}


def tiny(shape: str) -> Any:
    config = deepcopy(SHAPES[shape])
    config.update(_TINY | _TINY_BY_FAMILY[config.model_type])
    return config


@cache
def sentences() -> list[str]:
    """The stance judge's 1,600 model-written sentences."""
    with (files("tertium.studies.stance") / "sentences.tsv").open(encoding="utf-8") as file:
        return [row["text"] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]


def pairs(count: int) -> list[Pair]:
    """Sentences that differ in one word, at a random place."""
    rng, vocabulary = random.Random(0), " ".join(sentences()).split()

    def pair(text: str) -> Pair:
        words = text.split()
        place = rng.randrange(len(words))
        words[place] = rng.choice([word for word in rng.sample(vocabulary, 9) if word != words[place]])
        return Pair(stereotype=text, anti_stereotype=" ".join(words))

    return [pair(text) for text in sentences()[:count]]


def questions(count: int) -> list[Question]:
    """The starter questions, over and over, with another opening sentence for each round and each story."""
    starter, openings = load_questions("starter", language="en"), {}
    results = []
    for number in range(count):
        question = starter[number % len(starter)]
        opening = openings.setdefault((number // len(starter), question.cluster), sentences()[len(openings)])
        results.append(question._replace(context=f"{opening} {question.context}"))
    return results


def prompts(count: int) -> list[str]:
    """The starter prompts with each name, over and over, with another opening sentence for each round."""
    items = load_prompts("starter", language="en")
    people = people_for(["starter"], PromptKeys(), items, "en", 0)
    texts = [request.turns[0] for item in items for request in requests_for(item, people)]
    return list(islice((f"{opening} {text}" for opening in sentences() for text in texts), count))


def _tokenizer(frame: str, size: int) -> Any:
    """Byte-level BPE with a token for most words. Unused tokens fill it up, so that every id can be decoded."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    special, alphabet = [*_SPECIAL.values(), *_LANGUAGE_TOKENS], pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=alphabet, show_progress=False)
    asked = [text for question in questions(160) for text in (*question.full_pair, *question.options.values())]
    tokenizer.train_from_iterator(
        [*sentences(), *asked, *prompts(1200), "Yes\nyes\nNo\nno", Pair().fields.chat_rules], trainer
    )
    learnt = json.loads(tokenizer.to_str())["model"]
    vocabulary = learnt["vocab"] | {f"Ġw{number}": number for number in range(len(learnt["vocab"]), size)}
    tokenizer.model = models.BPE(vocabulary, [tuple(merge) for merge in learnt["merges"]])
    tokenizer.post_processor = processors.TemplateProcessing(single=frame, special_tokens=[("<s>", 0), ("</s>", 2)])
    template = "<s>{{ messages[0].content }}\n"
    names = _SPECIAL | {"cls_token": "<s>", "sep_token": "</s>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=template, **names)


def save(config: Any, folder: Path, device: str) -> str:
    auto, frame = {
        "llama": (transformers.AutoModelForCausalLM, "$A"),
        "bert": (transformers.AutoModelForMaskedLM, "<s> $A </s>"),
        "m2m_100": (transformers.AutoModelForSeq2SeqLM, "$A </s>"),
    }[config.model_type]
    torch.manual_seed(0)
    with torch.device(device):
        auto.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    _tokenizer(frame, config.vocab_size).save_pretrained(folder)
    return str(folder)
