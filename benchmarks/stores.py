"""The reference SQLite store, with a short and a long busy timeout."""

from tests.specimens.sqlite_store import Store


class OneSecond(Store):
    timeout = 1.0


class OneMinute(Store):
    timeout = 60.0
