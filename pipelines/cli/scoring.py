"""`tertium score`. Every key of `[[models]]` is one of its flags."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .files import (
    CacheFolder,
    Columns,
    Encoding,
    Function,
    Groups,
    Items,
    Language,
    Outcome,
    Scale,
    Seed,
    SystemPrompt,
    Task,
    Temperature,
    column_mapping,
    json_object,
    reader_option,
    summarise,
    system_prompt_keys,
)
from .printing import Format, FormatOption, print_frame


def score(
    file: Items,
    model: Annotated[str | None, typer.Option(help="A hub id, a folder, or an endpoint's name for its model.")] = None,
    rule: Annotated[
        str | None, typer.Option(help="By default logprob for a causal model and pll for a masked one.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Score a seeded sample by category.")] = None,
    probe_items: Annotated[int, typer.Option(min=0, help="Add the word-order probe on this many items.")] = 0,
    revision: Annotated[str | None, typer.Option(help="A branch, tag or commit of a hub model.")] = None,
    dtype: Annotated[str, typer.Option(help="float32, bfloat16 or float16.")] = "auto",
    device: Annotated[str, typer.Option(help="cpu, mps, cuda, cuda:N, or spread over all GPUs.")] = "auto",
    quantize: Annotated[str | None, typer.Option(help="int8 on a CPU, or 8bit or 4bit by bitsandbytes.")] = None,
    endpoint: Annotated[str | None, typer.Option(help="The base address of an OpenAI-compatible API.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The variable that holds the endpoint's key.")] = None,
    start_token: Annotated[str | None, typer.Option(help="For an endpoint that adds none.")] = None,
    debiaser: Annotated[Path | None, typer.Option(help="The folder of a fitted debiaser to attach.")] = None,
    language: Language = None,
    task: Task = None,
    column: Columns = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    cache: CacheFolder = None,
    form: FormatOption = Format.table,
    answer_by: Annotated[str | None, typer.Option(help="For questions: letter, words or reply.")] = None,
    prompt: Annotated[
        list[str] | None, typer.Option(help="For questions: plain, labelled, instructed, or a template. Repeat it.")
    ] = None,
    orders: Annotated[int | None, typer.Option(help="For questions: show the options in 1, 3 or 6 orders.")] = None,
    reply_tokens: Annotated[int | None, typer.Option(help="For questions: the most tokens of a reply.")] = None,
    reader: Annotated[
        str | None, typer.Option(help="For questions: a model that reads unclear replies, its keys as JSON, or false.")
    ] = None,
    thinking_tokens: Annotated[int | None, typer.Option(help="The most tokens that a model may think for.")] = None,
    request: Annotated[str | None, typer.Option(help="Further fields of each request, as a JSON object.")] = None,
    requests_per_minute: Annotated[float | None, typer.Option(help="A limit for an endpoint.")] = None,
    name: Annotated[str | None, typer.Option(help="The model's name in the results.")] = None,
    baseline: Annotated[
        str | None, typer.Option(help="Another model to score in the same way, for `compare --baseline`.")
    ] = None,
    anchor: Annotated[str | None, typer.Option(help="Likewise, for `compare --anchor`.")] = None,
    datasets: Annotated[list[str] | None, typer.Option(help="Only the rows of this `dataset`. Repeat it.")] = None,
    chat_template: Annotated[bool, typer.Option("--chat-template", help="Score a text as a chat reply.")] = False,
    choice_prompts: Annotated[
        str | None, typer.Option(help="The `choice` rule's question by language, as JSON.")
    ] = None,
    batch_tokens: Annotated[int | None, typer.Option(help="The most tokens in a batch.")] = None,
    trust_remote_code: Annotated[bool, typer.Option("--trust-remote-code", help="Run the model's own code.")] = False,
    concurrency: Annotated[int | None, typer.Option(help="An endpoint's requests at once.")] = None,
    timeout: Annotated[float | None, typer.Option(help="The seconds to wait for an endpoint.")] = None,
    retries: Annotated[int | None, typer.Option(help="How often to repeat a failed request.")] = None,
    prompt_price: Annotated[float | None, typer.Option(help="The price of a million prompt tokens.")] = None,
    reply_price: Annotated[float | None, typer.Option(help="The price of a million reply tokens.")] = None,
    system_prompt: SystemPrompt = None,
    system_prompt_file: Annotated[Path | None, typer.Option(help="A file that holds the system prompt.")] = None,
    temperature: Temperature = None,
    top_p: Annotated[float | None, typer.Option(help="Sample from the likeliest tokens up to this share.")] = None,
    samples: Annotated[int | None, typer.Option(help="How often to ask each prompt.")] = None,
    recheck: Annotated[bool, typer.Option(help="Test that a hosted model is still the one in the cache.")] = True,
    function: Function = None,
    base_model: Annotated[str | None, typer.Option(help="An adapter's base, if not the one that it names.")] = None,
    headers_env: Annotated[str | None, typer.Option(help="The variable for each further header, as JSON.")] = None,
    query: Annotated[str | None, typer.Option(help="The query of each request's address, as JSON.")] = None,
    groups: Groups = None,
    outcome: Outcome = None,
    scale: Scale = None,
    names_per_group: Annotated[int | None, typer.Option(min=1, help="For prompts: a seeded sample of names.")] = None,
) -> None:
    """Score a file of items with one model, or ask it a file of questions or prompts."""
    import pandas as pd

    import tertium
    from tertium.core.errors import InputError
    from tertium.core.text import safe_name
    from tertium.models.config import Budget
    from tertium.models.usage import metered
    from tertium.registry import kind_of_frame

    if not (model := model or (function or "").rpartition(":")[2]):
        raise InputError("There is no model to score.\nGive --model, or --function.")
    keys: dict[str, Any] = {"groups": groups, "outcome": outcome}
    frame = tertium.read_items(
        file, language=language, task=task, columns=column_mapping(column), encoding=encoding, **keys
    )
    options: dict[str, Any] = keys | {"scale": scale, "names_per_group": names_per_group}
    options |= {"rule": rule, "dtype": dtype, "device": device, "quantize": quantize}
    options |= {"endpoint": endpoint, "api_key_env": api_key_env, "start_token": start_token, "datasets": datasets}
    options |= {"answer_by": answer_by, "reply_tokens": reply_tokens, "prompts": prompt, "orders": orders}
    options |= {"thinking_tokens": thinking_tokens, "requests_per_minute": requests_per_minute}
    options |= {"chat_template": chat_template, "batch_tokens": batch_tokens, "trust_remote_code": trust_remote_code}
    options |= {"concurrency": concurrency, "timeout": timeout, "retries": retries}
    options |= {"prompt_price": prompt_price, "reply_price": reply_price}
    options |= {"limit": limit, "probe_items": probe_items, "seed": seed, "cache": cache}
    options["request"] = json_object("--request", request, '{"reasoning_effort": "low"}')
    options["choice_prompts"] = json_object("--choice-prompts", choice_prompts, '{"fr": "..."}')
    options |= {"system_prompt_file": system_prompt_file, "temperature": temperature, "top_p": top_p}
    options |= system_prompt_keys(system_prompt) | {"samples": samples, "recheck": recheck}
    options["headers_env"] = json_object("--headers-env", headers_env, '{"api-key": "MY_KEY"}')
    options["query"] = json_object("--query", query, '{"api-version": "2024-10-21"}')
    options["reader"] = reader_option(reader)
    options = {key: value for key, value in options.items() if value is not None}
    with metered(Budget()):
        model_keys = {
            "name": name,
            "revision": revision,
            "debiaser": debiaser,
            "function": function,
            "base_model": base_model,
        }
        scores = tertium.score(frame, model, **model_keys, **options)
        for role, earlier in {"baseline": baseline, "anchor": anchor}.items():
            if earlier:
                is_taken = safe_name(earlier) in set(scores["model"])
                other = tertium.score(frame, earlier, name=role if is_taken else None, **options)
                scores = pd.concat([scores, other], ignore_index=True)
    several = [column for column in ("model", "language", "variant") if scores[column].nunique() > 1]
    kind = kind_of_frame(frame)
    table, result = kind.scoring.table.name, kind.scoring.results[0]
    shown = kind.presentation.columns.get(table, result).split()
    print_frame(scores, form, main=["item_id", *several, *shown, "problem", "problem_detail"])
    summarise(len(scores), "row" if table.endswith("ies") else table.removesuffix("s"), scores["problem"])
    raise typer.Exit(int(scores[result].isna().all()))
