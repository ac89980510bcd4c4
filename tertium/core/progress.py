"""Progress and notices, on stderr so that stdout has only data."""

import html
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from tertium.core.text import printable

# In a notebook, rich would make each notice a block of its own.
_IN_NOTEBOOK = Console().is_jupyter
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True, force_jupyter=False)

_LOG_INTERVAL_S = 20


def notice(message: str) -> None:
    if _IN_NOTEBOOK:  # where stderr is shown as an error
        print(printable(message), flush=True)
    else:
        console.print(printable(message))


@cache
def notice_once(message: str) -> None:
    """Print a notice only once, since one run may read a file several times."""
    notice(message)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a progress bar or, without a terminal, logs a line periodically."""
    if _IN_NOTEBOOK:
        yield _notebook_bar(description, total)
        return
    if console.is_terminal:
        label = TextColumn("{task.description}", markup=False)
        columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(printable(description), total=total)
            yield lambda steps: bar.advance(task, steps)
        return

    done, logged = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, logged
        done += steps
        if time.monotonic() - logged > _LOG_INTERVAL_S:
            logged = time.monotonic()
            notice(f"{description}: {done}/{total}")

    yield advance


def _notebook_bar(description: str, total: int) -> Callable[[int], None]:
    """A plain HTML element, which needs no widget extension."""
    from IPython.display import display  # pyright: ignore[reportMissingImports]  # every notebook has it

    def shown(done: int) -> dict[str, str]:
        text = f"{printable(description)}: {done}/{total}"
        return {
            "text/plain": text,
            "text/html": f'<progress value="{done}" max="{total}"></progress> {html.escape(text)}',
        }

    bar, done = display(shown(0), raw=True, display_id=True), 0

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        if bar:
            bar.update(shown(done), raw=True)

    return advance
