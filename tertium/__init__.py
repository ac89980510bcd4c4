"""Audit language models for social bias across languages.

The functions here need no audit file. Each loads its dependencies when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tertium.errors import InputError, TertiumError

if TYPE_CHECKING:
    from tertium.debiaser import attach_debiaser
    from tertium.items.reading import read_items
    from tertium.quality.standalone import check
    from tertium.scoring.standalone import score
    from tertium.stats.standalone import compare

__all__ = ["InputError", "TertiumError", "attach_debiaser", "check", "compare", "read_items", "score"]

_HOMES = {
    "attach_debiaser": "tertium.debiaser",
    "read_items": "tertium.items.reading",
    "check": "tertium.quality.standalone",
    "score": "tertium.scoring.standalone",
    "compare": "tertium.stats.standalone",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'tertium' has no attribute {name!r}")
