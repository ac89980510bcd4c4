"""Audit language models for social bias across languages. `run` and `open` are for whole audits."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tertium.core.errors import InputError, TertiumError

if TYPE_CHECKING:
    from tertium.api import attach_debiaser, check, compare, grade, read_items, score, verify
    from tertium.rewriting import reword, translate

    from .pipelines.running import run  # pyright: ignore[reportMissingImports]
    from .warehouse.results import Results, open  # pyright: ignore[reportMissingImports]

__all__ = [
    "InputError",
    "Results",
    "TertiumError",
    "attach_debiaser",
    "check",
    "compare",
    "grade",
    "open",
    "read_items",
    "reword",
    "run",
    "score",
    "translate",
    "verify",
]
_MODULES = {"Results": "warehouse.results", "open": "warehouse.results", "run": "pipelines.running"}
_MODULES |= {"reword": "rewriting", "translate": "rewriting"}


def __getattr__(name: str) -> Any:
    """Import the functions on first use, so that `tertium --help` does not wait for pandas."""
    if name in __all__:
        return getattr(import_module(f"tertium.{_MODULES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'tertium' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
