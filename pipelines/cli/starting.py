"""The command that writes an audit file."""

from pathlib import Path
from typing import Annotated

import typer

from tertium.core.errors import InputError

from .files import (
    Columns,
    Encoding,
    Function,
    Groups,
    Outcome,
    SystemPrompt,
    Temperature,
    column_mapping,
    system_prompt_keys,
)
from .finding import AUDIT_FILE


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write audit.toml.")] = Path(),
    model: Annotated[
        list[str] | None, typer.Option(help="A hub id, a folder, or an endpoint's name for its model. Repeat it.")
    ] = None,
    language: Annotated[
        list[str] | None, typer.Option(help="A language to compare with the source. By default those in the data.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(help="A file of pairs, questions or prompts, or a known benchmark.")
    ] = None,
    source_language: Annotated[str | None, typer.Option(help="The data's own language. By default English.")] = None,
    baseline: Annotated[str | None, typer.Option(help="An earlier model or an evidence pack to gate against.")] = None,
    endpoint: Annotated[str | None, typer.Option(help="The base address of an OpenAI-compatible API.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The variable that holds the endpoint's key.")] = None,
    column: Columns = None,
    encoding: Encoding = None,
    system_prompt: SystemPrompt = None,
    baseline_system_prompt: Annotated[
        str | None, typer.Option(help="The earlier system prompt or its file, to gate a change of it.")
    ] = None,
    temperature: Temperature = None,
    function: Function = None,
    groups: Groups = None,
    outcome: Outcome = None,
) -> None:
    """Write an audit file for these models, languages and data. Without flags, write a commented one to edit."""
    from tertium.core.progress import notice
    from tertium.files.export import write_file

    path = folder / AUDIT_FILE
    if path.exists():
        raise InputError(f"{path} already exists.\nEdit it, or give another folder.")
    if not (model or function):
        deployment = (system_prompt, baseline_system_prompt, temperature is not None, groups, outcome)
        if any((language, data, source_language, baseline, endpoint, api_key_env, column, encoding, *deployment)):
            raise InputError("An audit needs a model.\nAdd --model, or give no flags for a commented file to edit.")
        write_file(path, Path(__file__).with_name("init.toml").read_bytes())
        notice(f"Wrote {path}. Put your models and languages in it, then: tertium run {path}")
        return
    from ..drafting import InitOptions, draft

    languages = [name.strip() for argument in language or () for name in argument.split(",") if name.strip()]
    reading = {"columns": column_mapping(column), "encoding": encoding, "groups": groups, "outcome": outcome}
    serving = {"endpoint": endpoint, "api_key_env": api_key_env, "function": function, "temperature": temperature}
    prompts = map(system_prompt_keys, (system_prompt, baseline_system_prompt))
    options = InitOptions(model or [(function or "").rpartition(":")[2]], baseline, serving, data, reading, *prompts)
    text, remarks = draft(path, options, source_language, languages)
    write_file(path, text.encode())
    for remark in remarks:
        notice(remark)
    notice(f"Wrote {path}. Next: tertium run{'' if folder == Path() else f' {path}'}")
