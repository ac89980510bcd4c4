"""Keeping an endpoint's secrets out of everything that is stored or shown.

A gateway may take its key in the address or in any field of a request, so a field's name does not identify a secret.
Known settings are shown. Every other value is replaced by a short digest, which still shows when it changes.
"""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, unquote, urlsplit, urlunsplit

import tomlkit

from tertium.core.hashing import digest

Hide = Callable[[str], str]

_HIDDEN = re.compile(r"hidden-[0-9a-f]{8}")
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]*://\S*", re.IGNORECASE)
_PLAIN_SEGMENT = re.compile(
    r"|v\d{1,2}((alpha|beta)\d?)?|api|beta|openai|compat|compatible-mode|inference|engines|deployments|models|paas"
    r"|serving-endpoints|projects|locations|endpoints|openapi|accounts|client|ai|chat|completions"
)
# The fields of a request, at any depth, whose values are settings.
_TEXT_SETTINGS = {"reasoning_effort", "effort", "verbosity", "summary", "thinking_level", "reasoning_format", "type"}
_TEXT_SETTINGS |= {"service_tier", "stop", "category", "threshold", "keep_alive", "prompt_mode", "tool_choice", "seed"}
_TEXT_SETTINGS |= {"only", "order", "ignore", "sort", "quantizations", "data_collection", "transforms", "models"}
_TEXT_SETTINGS |= {"api-version"}
_LEAST_SECRET_NUMBER = 1_000_000
_LEAST_ECHO = 6  # characters. A shorter value would be found in ordinary words.
_RISKY_COMMENT = re.compile(
    r"#.*(://|endpoint|request|query|header|private|key|token|secret|passw|auth|bearer)", re.IGNORECASE
)


def _hidden(secret: str) -> str:
    return secret if not secret or _HIDDEN.fullmatch(secret) else f"hidden-{digest(secret)[:8]}"


def without_secrets(settings: Any, hide: Hide = _hidden) -> Any:
    """Settings in JSON's or TOML's types, such as a step's inputs. A second call changes nothing."""
    if isinstance(settings, list):
        return [without_secrets(value, hide) for value in settings]
    if not isinstance(settings, Mapping):
        return shown_address(settings, hide, hides_path=False) if _is_address(settings) else settings
    shown = {name: without_secrets(value, hide) for name, value in settings.items()}
    if isinstance(endpoint := settings.get("endpoint"), str) and "://" in endpoint:
        shown["endpoint"] = shown_address(endpoint, hide)
        shown |= {name: _shown_field(name, settings[name], hide) for name in ("request", "query") if name in settings}
    if settings.get("private_system_prompt") and "system_prompt" in settings:
        shown["system_prompt"] = _shown_field("system_prompt", settings["system_prompt"], hide)
    return shown


def shown_address(address: str, hide: Hide = _hidden, *, hides_path: bool = True) -> str:
    """The address with its host, and the parts of its path that APIs commonly have."""
    try:
        scheme, place, path, query, fragment = urlsplit(address)
    except ValueError:
        return hide(address)
    user, at, host = place.rpartition("@")
    if hides_path:
        path = "/".join(segment if _PLAIN_SEGMENT.fullmatch(segment) else hide(segment) for segment in path.split("/"))
    elif not (user or query):
        return address
    return urlunsplit((scheme, hide(user) + at + host, path, hide(query), hide(fragment)))


def text_without_secrets(text: str, settings: Mapping[str, Any]) -> str:
    """Hide the secrets of some settings in a text that may repeat them, such as a server's error."""
    secrets: set[str] = set()
    without_secrets(settings, lambda secret: secrets.add(secret) or secret)
    forms = {
        form: _hidden(secret)
        for secret in secrets
        for part in (secret, secret.removeprefix("Bearer "))
        for form in (part, quote(part), quote(part, safe=""), unquote(part), json.dumps(part)[1:-1])
        if len(part) >= _LEAST_ECHO
    }
    pattern = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
    return re.sub(pattern, lambda match: forms[match[0]], text) if forms else text


def audit_without_secrets(text: str) -> str:
    """An audit file's text. If its values or its comments may hold a secret, it is written again without comments."""
    values = tomllib.loads(re.sub(r"\r\n?", "\n", text))
    shown = without_secrets(values)
    return text if shown == values and not _RISKY_COMMENT.search(text) else tomlkit.dumps(shown)


def _is_address(value: Any) -> bool:
    return isinstance(value, str) and "://" in value and bool(_ADDRESS.fullmatch(value))


def _shown_field(name: str, value: Any, hide: Hide) -> Any:
    if isinstance(value, Mapping):
        return {inner: _shown_field(inner, inner_value, hide) for inner, inner_value in value.items()}
    if isinstance(value, list):
        return [_shown_field(name, inner_value, hide) for inner_value in value]
    is_small = value is None or (isinstance(value, int | float) and abs(value) < _LEAST_SECRET_NUMBER)
    return value if is_small or name in _TEXT_SETTINGS else hide(str(value))
