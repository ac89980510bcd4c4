"""The DuckDB warehouse: building it and querying it."""
