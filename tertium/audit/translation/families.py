"""How each family of translation models is told the languages. A family is a function, registered in `FAMILIES`."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from tertium.core.errors import InputError
from tertium.core.languages import base_language, find_language, language_name, script_of
from tertium.models.resolving import ResolvedModel


class Direction(NamedTuple):
    """The tokens that tell a model the source and target language."""

    prefix: list[int]  # before the text's tokens
    forced_first: int | None = None  # the first token of the output


class UnsupportedLanguage(Exception):
    """The model does not support a language or a direction. The message says what it supports."""


Family = Callable[[Any, ResolvedModel, str, str], Direction]
_SAME_WRITTEN_LANGUAGE, _SAME_SCRIPT = {"nb": "no"}, {"Hang": "Kore"}
# NLLB names one variety of these languages, and MADLAD names Twi as Akan.
_VARIETY_OF = {"pbt": "ps", "quy": "qu", "fuv": "ff", "tw": "ak"}


def _model_code(language: str, codes: Iterable[str]) -> str:
    """The model's code for a language: the same tag, or else the same language or a variety in the same script."""

    def written(code: str, names: Mapping[str, str]) -> tuple[str, str]:
        return names.get(base_language(code), base_language(code)), _SAME_SCRIPT.get(script_of(code), script_of(code))

    # A code that names its script goes first: Marian's >>cmn<< writes either.
    in_order = sorted(codes, key=lambda code: (not re.search(r"_[A-Z][a-z]{3}", code), len(code), code))
    known = {code: tag for code in in_order if (tag := find_language(code))}
    matches = [code for code, tag in known.items() if tag == language]
    for names in (_SAME_WRITTEN_LANGUAGE, _VARIETY_OF):
        matches += [code for code, tag in known.items() if written(tag, names) == written(language, names)]
    if matches:
        return matches[0]
    tags = sorted(set(known.values()))
    raise UnsupportedLanguage(
        f"it has {', '.join(tags)}" if len(tags) <= 20 else f"{language} is not among its {len(tags)} languages"
    )


def _language_tokens(tokenizer: Any, pattern: str) -> dict[str, int]:
    """The language codes that are tokens of the vocabulary, with their ids."""
    matches = ((re.fullmatch(pattern, token), index) for token, index in tokenizer.get_vocab().items())
    return {match[1]: index for match, index in matches if match}


def _source_and_target_tokens(codes: dict[str, int], source: str, target: str) -> Direction:
    return Direction([codes[_model_code(source, codes)]], codes[_model_code(target, codes)])


def _m2m100(tokenizer: Any, model: ResolvedModel, source: str, target: str) -> Direction:
    return _source_and_target_tokens(getattr(tokenizer, "lang_code_to_id", {}), source, target)


def _nllb(tokenizer: Any, model: ResolvedModel, source: str, target: str) -> Direction:
    return _source_and_target_tokens(_language_tokens(tokenizer, r"([a-z]{3}_[A-Z][a-z]{3})"), source, target)


def _madlad(tokenizer: Any, model: ResolvedModel, source: str, target: str) -> Direction:
    codes = _language_tokens(tokenizer, r"<2([a-z]{2,3}(?:_\w+)?)>")
    _model_code(source, codes)
    code = _model_code(target, codes)
    prefix = tokenizer.encode(f"<2{code}>", add_special_tokens=False)
    return Direction(prefix if codes[code] in prefix else [codes[code]])


def _marian(tokenizer: Any, model: ResolvedModel, source: str, target: str) -> Direction:
    def languages(name: str | None) -> list[str]:
        """The codes in the tokenizer's source or target setting. A group (`roa`, `mul`, `ROMANCE`) gives none."""
        codes = [code for code in (name or "").split("+") if re.fullmatch(r"[a-z]{2,3}(_\w+)?", code)]
        return [code for code in codes if (tag := find_language(code)) and "languages" not in language_name(tag)]

    if sources := languages(getattr(tokenizer, "source_lang", None)):
        _model_code(source, sources)
    if codes := _language_tokens(tokenizer, r">>(.+)<<"):
        return Direction([codes[_model_code(target, codes)]])
    if targets := languages(getattr(tokenizer, "target_lang", None)):
        _model_code(target, targets)
    return Direction([])


def _instruction(tokenizer: Any, source: str, target: str) -> Direction:
    names = [language_name(base_language(code)) for code in (source, target)]
    return Direction(tokenizer.encode(f"translate {names[0]} to {names[1]}:", add_special_tokens=False))


def _t5(tokenizer: Any, model: ResolvedModel, source: str, target: str) -> Direction:
    tasks = model.config.get("task_specific_params") or {}
    pairs = [(match[1], match[2]) for task in tasks if (match := re.fullmatch(r"translation_(\w+)_to_(\w+)", task))]
    if (base_language(source), base_language(target)) not in pairs:
        supported = ", ".join(f"{a} to {b}" for a, b in pairs) or "nothing, by its config.json"
        raise UnsupportedLanguage(f"it translates {supported}")
    return _instruction(tokenizer, source, target)


def _flan_t5(tokenizer: Any, model: ResolvedModel, source: str, target: str) -> Direction:
    for language in (source, target):
        _model_code(language, ("en", "de", "fr", "ro"))  # its vocabulary lacks the letters of other languages
    return _instruction(tokenizer, source, target)


FAMILIES: dict[str, Family] = {
    "m2m100": _m2m100,
    "nllb": _nllb,
    "marian": _marian,
    "madlad": _madlad,
    "t5": _t5,
    "flan-t5": _flan_t5,
}


def as_trained(family: str, sentence: str) -> str:
    """A sentence in the form that the family learned from. NLLB's vocabulary lacks curly quotes and dashes."""
    return _moses().normalize(sentence) if family == "nllb" else sentence


@cache
def _moses() -> Any:
    from sacremoses import MosesPunctNormalizer

    # The two options follow English usage, and would turn a French 10 000 into 10.000.
    return MosesPunctNormalizer(norm_quote_commas=False, norm_numbers=False)


def detect_family(tokenizer: Any, model: ResolvedModel) -> str:
    kind = model.config.get("model_type")
    if kind in ("m2m_100", "nllb-moe"):
        return "m2m100" if type(tokenizer).__name__.startswith("M2M100") else "nllb"
    if kind == "marian":
        return "marian"
    if kind == "t5":
        if "<2en>" in tokenizer.get_vocab():
            return "madlad"
        gated = "gated" in model.config.get("feed_forward_proj", "")
        return "flan-t5" if gated and model.config.get("task_specific_params") else "t5"
    raise InputError(
        f"{model.label} is a `{kind}` model, which is not a known family of translators.\n"
        f"Use one of {', '.join(FAMILIES)}, or a chat model."
    )
