"""The code location. It loads the audit file that TERTIUM_AUDIT names, or ./audit.toml."""

import os
from pathlib import Path

from tertium.registry import load_audit

from .assembly import build_definitions

_FILE = Path(os.environ.get("TERTIUM_AUDIT", "audit.toml")).absolute()

defs = build_definitions(load_audit(_FILE), audit_file=_FILE)
