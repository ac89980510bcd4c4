"""A user's Python function, named by its import path or held in memory."""

import asyncio
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import reload
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from typing import Any

from pydantic import ValidationInfo, model_validator

from tertium.core.errors import InputError, first_line
from tertium.core.fields import Section, beside_audit
from tertium.core.hashing import digest, remembered_digest

_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_IN_MEMORY = "in_memory:"
_held: dict[str, Callable[..., Any]] = {}
_imported: dict[str, str] = {}  # the version of each module


class Function(Section):
    """Validating it imports nothing."""

    path: str  # as in `package.module:name`
    folder: str  # searched first for the module

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, path: Any, info: ValidationInfo) -> Any:
        if not (isinstance(path, str) and _IMPORT_PATH.fullmatch(path)):
            raise InputError('This is not an import path.\nWrite the module and the function, as in "app.chat:reply".')
        return {"path": path, "folder": str(beside_audit("", info).absolute())}

    @property
    def version(self) -> str:
        """A digest of the function's module, or of its own source if it is in memory."""
        if self.path in _held:
            with suppress(OSError, TypeError):  # it has no source to read
                return digest(inspect.getsource(_held[self.path]))
            return digest(None)
        with self._importing():
            if (module := find_spec(self.path.partition(":")[0])) is None:
                raise ModuleNotFoundError(f"there is no module {self.path.partition(':')[0]}")
        return digest(remembered_digest(Path(module.origin)) if module.has_location and module.origin else None)

    def as_input(self, describe: object) -> dict[str, str]:
        return {"function": self.path, "version": self.version}

    def load(self) -> Callable[..., Any]:
        """The function, as its module now is. A call of one that is async waits for its result."""
        module, version = self.path.partition(":")[0], self.version
        with self._importing():
            if _imported.setdefault(module, version) != version and module in sys.modules:
                reload(sys.modules[module])
                _imported[module] = version
            function = _held.get(self.path) or pkgutil.resolve_name(self.path)
        if not callable(function):
            raise InputError(f"{self.path} is a {type(function).__name__}.\nName a function.")

        loop = _event_loop()

        def call(*arguments: Any) -> Any:
            result = function(*arguments)
            return asyncio.run_coroutine_threadsafe(result, loop).result() if inspect.iscoroutine(result) else result

        return call

    @contextmanager
    def _importing(self) -> Iterator[None]:
        if self.folder not in sys.path:  # it stays, since the function may import its neighbours when it is called
            sys.path.insert(0, self.folder)
        try:
            yield
        except Exception as error:
            raise InputError(
                f"{self.path} cannot be imported: {first_line(error)}.\n"
                "Put its module beside the audit file, or install it with Tertium."
            ) from error


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for all calls, since an application's client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    return loop


def name_of(function: Callable[..., Any]) -> str:
    return re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__)) or "function"


@contextmanager
def import_path(function: Callable[..., Any]) -> Iterator[str]:
    """Yield a path under which a `Function` finds one that is in memory."""
    path = _IN_MEMORY + name_of(function)
    while path in _held:
        path += "_"
    _held[path] = function
    try:
        yield path
    finally:
        del _held[path]
