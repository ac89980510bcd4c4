"""The columns of every table."""

from tertium.tables.data import FINDINGS, GATES, ITEMS, PROVENANCE, READ_ITEMS, SCORES, SOURCE_ITEMS
from tertium.tables.schema import Schema, records

__all__ = ["FINDINGS", "GATES", "ITEMS", "PROVENANCE", "READ_ITEMS", "SCORES", "SOURCE_ITEMS", "Schema", "records"]
