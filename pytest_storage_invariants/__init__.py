"""Storage invariants for SQLite and DuckDB, proven against real code and gated in CI."""
