"""Write the manual's reference of keys, commands and tables from the code. `make docs` runs it.

A page marks each generated part with `<!-- generated: NAME -->` and `<!-- end -->`. A key's meaning is the docstring
under its field.
"""

import ast
import inspect
import json
import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

import typer
from pydantic import BaseModel

from tertium.audit.config import Audit, Dataset
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.questions.config import Asking
from tertium.audit.scoring.config import AuditedModel
from tertium.pipelines.cli import app
from tertium.registry import TABLES
from tertium.warehouse.querying import saved_queries

_PART = re.compile(r"(?s)(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)")
# The keys of `[[models]]` that the page on chat models lists. The page on the audit file lists all the others.
_CHAT_KEYS = (
    *("endpoint", "api_key_env", "headers_env", "query", "request", "function", "revision", "recheck"),
    *("system_prompt", "system_prompt_file", "private_system_prompt", "temperature", "top_p", "samples"),
    *("reply_tokens", "thinking_tokens", "answer_by", "reader"),
    *("concurrency", "requests_per_minute", "timeout", "retries", "prompt_price", "reply_price"),
)


def meanings(section: type[BaseModel]) -> dict[str, str]:
    """The docstring of each field that has one, also of an inherited field."""
    docstrings = {}
    for base in reversed(section.__mro__[: section.__mro__.index(BaseModel)]):
        [definition] = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for field, following in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
                docstrings[ast.unparse(field.target)] = " ".join(ast.literal_eval(following.value).split())
    return docstrings


def _table(heads: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join([f"| {heads[0]} | {heads[1]} |", "|---|---|", *(f"| {name} | {text} |" for name, text in rows)])


def _keys(section: type[BaseModel], names: Iterable[str] | None = None) -> str:
    docstrings = meanings(section)

    def key(name: str) -> str:
        field = section.model_fields[name]
        is_empty = field.default is None or field.default in ("", [], {})
        default = " (required)" if field.is_required() else "" if is_empty else f" (`{json.dumps(field.default)}`)"
        return f"`{field.alias or name}`{default}"

    return _table(("Key (default)", "Meaning"), ((key(name), docstrings[name]) for name in names or docstrings))


def _other_model_keys() -> str:
    first = ["model", "name", "baseline", "anchor"]
    return _keys(
        AuditedModel, [*first, *(name for name in AuditedModel.model_fields if name not in (*first, *_CHAT_KEYS))]
    )


def _commands() -> str:
    commands = typer.main.get_group(app).commands
    rows = ((f"`{name}`", (command.help or "").partition("\n")[0]) for name, command in commands.items())
    return _table(("Command", "What it does"), rows)


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


_PARTS: dict[str, Callable[[], str]] = {
    "top-level-keys": lambda: _keys(Audit),
    "dataset-keys": lambda: _keys(Dataset, Dataset.model_fields),
    "model-keys": _other_model_keys,
    "chat-keys": lambda: _keys(AuditedModel, _CHAT_KEYS),
    "question-keys": lambda: _keys(Asking, Asking.model_fields),
    "prompt-keys": lambda: _keys(PromptKeys, PromptKeys.model_fields),
    "commands": _commands,
    "tables": lambda: _names(schema.name for schema in TABLES),
    "saved-queries": lambda: _names(saved_queries()),
}


def regenerated(page: str) -> str:
    """The page's text, with each generated part as the code gives it now."""
    return _PART.sub(lambda part: f"{part[1]}{_PARTS[part[2]]()}\n{part[3]}", page)


if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("*.md")):
        if (new := regenerated(old := path.read_text(encoding="utf-8"))) != old:
            path.write_text(new, encoding="utf-8")
            print(f"Wrote {path}")
