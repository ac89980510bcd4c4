"""The commands that write an audit file."""

from pathlib import Path
from typing import Annotated

import typer

from tertium.core.errors import InputError

from .audits import run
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
from .finding import AUDIT_FILE, DEMO_FOLDER

_TEMPLATES = Path(__file__).parent


def demo(folder: Annotated[Path, typer.Argument(help="Where its audit file and results go.")] = DEMO_FOLDER) -> None:
    """Run the built-in audit, and print where the report is."""
    path = folder / AUDIT_FILE
    if not path.exists():
        _write_demo(path)
    _answer_for_first_model(path)
    run(path)


def _answer_for_first_model(path: Path) -> None:
    """Publish the first model's answers before the slower models start, unless that model is done already."""
    from tertium.core.progress import notice
    from tertium.engine.graph import Selection
    from tertium.engine.plan import Plan
    from tertium.registry import load_audit

    from ...warehouse.answers import scorecard_of
    from ..driver import outstanding_steps, run_audit
    from ..outcome import is_published
    from .screen import print_scorecard

    audit = load_audit(path)
    if len(audit.model_names) < 2:
        return
    first, *others = audit.model_names
    chosen = Selection(models=(first,))
    if not any(step.model == first for step in outstanding_steps(Plan(audit), chosen)):
        return
    if run_audit(audit, path, chosen) or not is_published(plan := Plan(audit)):
        return  # the whole run tries again, and reports what fails
    print_scorecard(scorecard_of(plan, first))
    notice(f"A first report is at {plan.output.report}. The demo goes on with {' and '.join(others)}.\n")


def _write_demo(path: Path) -> None:
    """Its slowest model runs in int8 on an x86 processor without a GPU."""
    import torch

    from tertium.files.export import write_file
    from tertium.models import int8

    text = (_TEMPLATES / "demo.toml").read_text(encoding="utf-8")
    uses_int8 = int8.is_available() and not torch.accelerator.is_available()
    write_file(path, (text.replace('# quantize = "int8"', 'quantize = "int8"') if uses_int8 else text).encode())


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
        write_file(path, (_TEMPLATES / "init.toml").read_bytes())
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
