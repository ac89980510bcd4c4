"""The `tertium` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from tertium.core.errors import TertiumError

from . import audits, demo, files, inspecting, publishing, scoring, sheets, starting

_OBJECTS_PER_COLLECTION = 100_000

app = typer.Typer(
    help="Audit language models for social bias across languages, and tell real differences from artefacts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(demo.demo, starting.init, audits.run, audits.backfill, inspecting.status, inspecting.sql, inspecting.ui),
    *(sheets.review, sheets.sheet, inspecting.data_docs, files.items, files.check, scoring.score, files.compare),
    *(files.grade, audits.estimate, publishing.card, publishing.pack, publishing.verify, publishing.diff),
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("tertium"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """The options that come before a command."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # this is the program, and not a call from another one
        # Imports make millions of objects that stay, and the garbage collector would keep walking them, also at exit.
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's default encoding may lack the items' letters
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(arguments, prog_name="tertium")
    except TertiumError as error:
        from tertium.core.progress import notice

        notice(str(error))
        sys.exit(error.exit_code)
