"""The studies' tables. All of them are in every warehouse, and empty where the audit file has no such study."""

from tertium.tables.studies import annotations, debias, nli, stance

STUDY_TABLES = (*nli.PUBLISHED, *annotations.PUBLISHED, *stance.PUBLISHED, *debias.PUBLISHED)
