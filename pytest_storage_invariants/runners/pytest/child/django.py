"""What the runner changes in Django's test cases."""

from __future__ import annotations

import contextlib
import importlib
import sys


def keep_rows() -> None:
    """TestCase empties the tables as the test's body ends. That is slow, and of no use in a copy."""
    if "django.db" in sys.modules:
        importlib.import_module("django.test").TransactionTestCase._fixture_teardown = lambda _self: None


def warm_up() -> None:
    """Load what the first request would, so that no fork has to. Django's own test runner does as much."""
    if "django.test" in sys.modules:
        with contextlib.suppress(Exception):  # The test that needs it will meet the error too.
            importlib.import_module("django.urls").get_resolver()._populate()
            importlib.import_module("django.template").engines.all()


def unwrap_transactions() -> None:
    """TestCase runs each test in a transaction, in which nothing commits and no rival can lock."""
    if "django.db" in sys.modules:
        test_case = importlib.import_module("django.test").TestCase
        for name in ("_databases_support_transactions", "_databases_support_savepoints"):
            setattr(test_case, name, classmethod(lambda _cls: False))
