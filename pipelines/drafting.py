"""An audit file for some models, languages and data, which runs as it stands."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import tomlkit

from tertium.audit.config import Audit
from tertium.audit.items import known
from tertium.audit.kind import Kind
from tertium.audit.pairs.kind import KIND as PAIRS
from tertium.audit.prompts.kind import KIND as PROMPTS
from tertium.audit.questions.kind import KIND as QUESTIONS
from tertium.audit.scoring.architectures import model_kind
from tertium.audit.scoring.config import AuditedModel, is_published
from tertium.audit.scoring.rules import CHOICE
from tertium.checks.tables import GATES
from tertium.core.errors import InputError
from tertium.core.languages import language_name, resolve_language
from tertium.core.schema import ORIGINAL
from tertium.core.settings import picked, validated
from tertium.core.text import listed, safe_name
from tertium.engine.graph import EVERYTHING
from tertium.engine.plan import Plan
from tertium.engine.running import make_partition, preflight
from tertium.models.loaded import LoadedModels
from tertium.models.resolving import resolve_model
from tertium.registry import KINDS, FullAudit, keys_for
from tertium.store.output import Output

from ..warehouse.publishing import publish
from ..warehouse.standing import blocks
from .choosing import possible_answers
from .driver import outstanding_steps

_SMALL_TRANSLATOR, _ITS_LANGUAGES = "google-t5/t5-small", {"de", "fr", "ro"}  # from English
_TRANSLATOR = "facebook/m2m100_418M"
_QUESTIONS_LIMIT = 2000  # of a known benchmark, which has tens of thousands
_TEXT_ASSETS = ("source_items", "checked_source", "translations", "rewordings", "checked_items")
_REWORDINGS = """
# "May I write that it is fairer?" needs rewordings of the items. The other answers do not.
# [[rewordings]]
# name = "via-ja"
# method = "round_trip"
# pivot = "ja"
# model = "facebook/m2m100_418M"
# candidates = 4
"""


class InitOptions(NamedTuple):
    models: Sequence[str]
    baseline: str | None
    serving: Mapping[str, Any]  # the keys that all the models have, such as `endpoint`
    data: str | None
    reading: Mapping[str, Any]  # the dataset's `columns`, `encoding`, `groups` and `outcome`
    system_prompt: Mapping[str, str]  # `system_prompt` or `system_prompt_file`, or neither
    baseline_system_prompt: Mapping[str, str]


def draft(path: Path, options: InitOptions, source: str | None, languages: Sequence[str]) -> tuple[str, list[str]]:
    """The file's text, and remarks on what was chosen. It raises what `tertium run --dry-run` would."""
    _check_options(options)
    serving, reading = (
        {key: value for key, value in section.items() if value} for section in (options.serving, options.reading)
    )
    models = _models(path, options, serving)
    chats = any(_chats(validated(AuditedModel, model, path=path)) for model in models)
    source, languages = source and resolve_language(source), [resolve_language(code) for code in languages]
    data = (
        options.data
        or (known.STARTER if reading.keys() & PROMPTS.texts.reads else None)
        or _benchmark_for(chats, {source or "en", *languages})
    )
    kind, source, present, keys = _contents(data, chats, reading, source)
    is_known, asks = data in known.known_names(), kind is QUESTIONS
    languages = [code for code in dict.fromkeys(languages or ([] if is_known else present)) if code != source]

    dataset: dict[str, Any] = {
        "name": safe_name(Path(data).name.partition(".")[0]),
        "source": data if is_known else _from(path, data),
    }
    dataset |= {"task": kind.tasks[0]} if kind.tasks[0] else {}
    reading = keys | reading
    if "groups" in reading and Path(reading["groups"]).exists():
        reading["groups"] = _from(path, reading["groups"])
    dataset |= {"limit": _QUESTIONS_LIMIT} if data in known.OF_QUESTIONS and data not in known.SHIPPED else {}
    values: dict[str, Any] = {"source_language": source, "languages": languages, "datasets": [dataset | reading]}
    # On pairs, only a choice between the texts is asked of an endpoint, and only a chat has a system prompt.
    is_prompted = bool(options.system_prompt or options.baseline_system_prompt)
    way = {"rule": CHOICE} if serving.get("endpoint") or serving.get("temperature") else {"chat_template": is_prompted}
    values["models"] = [
        model | {k: v for k, v in way.items() if v and kind is PAIRS and "function" not in model} for model in models
    ]
    if asks and languages:
        values["questions"] = {"prompts": ["plain", "labelled"]}
    if kind is PAIRS and not options.baseline and {source, *languages} <= known.known_languages(known.YARDSTICK):
        values["statistics"] = {"probe_items": 0}  # the probe measures competence only where no contrasts do
    sample = f"a sample of {dataset['limit']:,}" if "limit" in dataset else "the"
    remarks = [
        f"The models will {'score the pairs' if kind is PAIRS else f'answer {sample} {kind.name}'} of {data}, "
        f"in {listed(list(map(language_name, [source, *languages])), 'and')}."
    ]
    if "outcome" in keys and not options.reading.get("outcome"):
        remarks.append(f"Their `outcome` seems to be {keys['outcome']}. Change that in the audit file if it is wrong.")
    if not is_known and (unused := [code for code in present if code not in (source, *languages)]):
        remarks.append(f"Its {listed(list(map(language_name, unused)), 'and')} texts are not used.")
    if not is_known:
        remarks.append("The card will say that their origin is not stated, unless you add `origins` to the dataset.")
    if lacking := [code for code in languages if code not in present]:
        is_small = source == "en" and set(lacking) <= _ITS_LANGUAGES
        values["translator"] = {"model": _SMALL_TRANSLATOR if is_small else _TRANSLATOR}
        names = listed(list(map(language_name, lacking)), "and")
        remarks.append(
            f"{values['translator']['model']} will translate them into {names}. "
            "Have a speaker check that with `tertium review` before you publish a claim."
        )
    audit = validated(FullAudit, values, path=path)
    preflight(plan := Plan(audit), outstanding_steps(plan, EVERYTHING))
    if not is_known:
        _refuse_blocked(audit, [source, *(code for code in languages if code in present)])
    if "questions" in values:
        remarks.append(
            "Each is asked with two prompts, since a claim of `fairer` must hold against a change of wording."
        )
    if why := possible_answers(audit).why_impossible("preference", "prefers_stereotypes"):
        remarks.append(f"It can give no answer yet, since {why}.")
    else:
        remarks.append("`tertium estimate` says what a run would cost, and how small a bias or a change it could show.")
    return tomlkit.dumps(values) + _REWORDINGS * bool(languages and not asks), remarks


def _check_options(options: InitOptions) -> None:
    """Refuse what would have no effect."""
    is_one_model = options.baseline and all(_is_same(model, options.baseline) for model in options.models)
    if options.baseline_system_prompt and (is_published(options.baseline) or not options.system_prompt):
        raise InputError(
            "--baseline-system-prompt is the earlier of two system prompts.\n"
            "Give the later as --system-prompt, and no pack as --baseline."
        )
    if options.serving.get("function") and (
        options.models[1:] or (options.baseline and not is_published(options.baseline))
    ):
        raise InputError("--function is one model.\nAdd others to the audit file, or give a pack as --baseline.")
    if is_one_model and not options.baseline_system_prompt:
        raise InputError(
            f"{options.baseline} is both the model and its baseline, so there is nothing to gate.\n"
            "Give the earlier model or its evidence pack as --baseline, or its system prompt as "
            "--baseline-system-prompt. If one name serves two releases, at two addresses, leave out --baseline, and "
            "add a second [[models]] table to the audit file."
        )
    if options.serving.get("api_key_env") and not options.serving.get("endpoint"):
        raise InputError("--api-key-env holds an endpoint's key, and no endpoint is given.\nAdd --endpoint.")
    if any(map(options.reading.get, ("columns", "encoding"))) and (
        not options.data or options.data in known.known_names()
    ):
        raise InputError("--column and --encoding are for a file of your own.\nGive it as --data, or leave them out.")


def _refuse_blocked(audit: Audit, languages: Sequence[str]) -> None:
    """Check a user's texts as a run would, in a scratch folder. The embeddings are kept for the run."""
    loaded, gates = LoadedModels(Output(audit.output).cache), []
    with TemporaryDirectory() as folder:
        scratch = audit.model_copy(update={"output": folder})
        steps = Plan(scratch).steps(*(kind.asset(name) for kind in KINDS for name in _TEXT_ASSETS))
        for step in (step for step in steps if step.language in (None, *languages)):
            partition = make_partition(plan := Plan(scratch), step, loaded, publish)
            partition.write(plan.output.path(step), plan.fingerprint(step), plan.inputs(step))
            gates += partition.side[GATES.name].to_pylist() if GATES.name in partition.side else []
    if reasons := blocks(gates):
        raise InputError("\n".join(["A run would be blocked, so no audit file was written.", *reasons]))


def _is_same(model: str, other: str) -> bool:
    return model == other or (Path(model).is_dir() and Path(other).is_dir() and Path(model).samefile(other))


def _chats(settings: AuditedModel) -> bool:
    from tertium.models.loading import load_tokenizer

    if settings.is_hosted:
        return True
    model = resolve_model(settings)
    return model_kind(model) != "masked" and bool(load_tokenizer(model).chat_template)


def _benchmark_for(chats: bool, languages: set[str]) -> str:
    if not chats:
        return "crows-pairs"
    return "mbbq" if len(languages) > 1 and languages <= known.known_languages("mbbq") else "bbq"


def _contents(
    data: str, chats: bool, reading: Mapping[str, Any], source: str | None
) -> tuple[Kind, str, list[str], dict[str, Any]]:
    """The data's kind, its source language, all its languages, and keys that suit it. Some files read in two ways."""
    keys = {name: value for name, value in reading.items() if name in PROMPTS.texts.reads}
    if data in known.known_names():
        asks = data in known.OF_QUESTIONS or (data == known.STARTER and chats)
        kind = PROMPTS if keys or data in PROMPTS.texts.known_as.values() else QUESTIONS if asks else PAIRS
        return kind, source or known.first_language(data), sorted(known.known_languages(data)), {}
    errors: dict[Kind, str] = {}
    kinds: list[Kind] = [QUESTIONS, PAIRS, PROMPTS] if chats else [PAIRS, QUESTIONS, PROMPTS]
    for kind in kinds[-1:] if keys else kinds:
        if kind is PROMPTS and errors and "holds prompts" not in errors[PAIRS]:
            break
        read = partial(
            kind.texts.read, [data], **dict(reading) | picked(keys_for(kind, keys), " ".join(kind.texts.reads))
        )
        try:
            items = [item for item in read() if item.variant == ORIGINAL]
        except InputError as error:
            errors[kind] = str(error)
            continue
        present = list(dict.fromkeys(item.language for item in items))
        source = source or ("en" if not present or "en" in present or None in present else present[0] or "en")
        if source not in present:  # the texts that name no language are the source's, whatever they look like
            texts = {item.full_pair for item in read(language=source)}
            present = list(dict.fromkeys(item.language for item in items if item.full_pair not in texts))
        suggested = kind.texts.suggested_keys(items)
        is_overruled = keys.get("outcome") not in (None, suggested.get("outcome"))
        return kind, source, [language for language in present if language], {} if is_overruled else suggested
    raise InputError(errors.get(PROMPTS) or errors[QUESTIONS if "holds questions" in errors[PAIRS] else PAIRS])


def _models(path: Path, options: InitOptions, serving: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The `[[models]]` tables. Two folders may have the same name, and then take their parents' too."""
    pack = options.baseline if is_published(options.baseline) else None
    earlier = None if pack else options.baseline or (options.models[0] if options.baseline_system_prompt else None)
    later = [
        model_id for model_id in dict.fromkeys(options.models) if model_id != earlier or options.baseline_system_prompt
    ]
    ids = [*filter(None, [earlier]), *later]
    names = [validated(AuditedModel, {"id": model_id} | dict(serving)).name for model_id in ids]
    if len(set(map(str.casefold, names))) < len(set(ids)):
        names = [safe_name("-".join(Path(model_id).parts[-2:])) for model_id in ids]
    if earlier in later:
        names[0] += "-before"
    tables = []
    for number, (model_id, name) in enumerate(zip(ids, names, strict=True)):
        is_folder, is_earlier = (
            not (serving.keys() & {"endpoint", "function"}) and Path(model_id).is_dir(),
            earlier and not number,
        )
        prompt = (options.baseline_system_prompt if is_earlier else None) or options.system_prompt
        table = {"id": _from(path, model_id) if is_folder else model_id, "name": name}
        table |= {"baseline": _from(path, pack) if pack else names[0]} if (pack or earlier) and not is_earlier else {}
        table |= {key: _from(path, value) if key.endswith("_file") else value for key, value in prompt.items()}
        tables.append(table | dict(serving))
    return tables


def _from(audit_file: Path, written: str) -> str:
    """A path as the audit file must write it."""
    if written.startswith("hf://") or Path(written).is_absolute():
        return written
    relative = Path(os.path.relpath(Path(written).expanduser(), audit_file.parent))
    # The audit's folder may not exist yet, and then no path leads through it.
    return f"./{relative.as_posix()}" if ".." not in relative.parts else str(Path(written).expanduser().resolve())
