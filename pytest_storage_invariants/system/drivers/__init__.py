"""Observes sqlite3, apsw and duckdb by patching them, and lets a listener fail a statement."""
