"""Small real stores, correct and broken, each carrying the verdicts that it must get."""

import importlib
import pkgutil
from typing import NamedTuple

MODULES = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("gevent")]
"""gevent patches the process that imports it, so its specimens' verdicts are given in another module."""


class Expectation(NamedTuple):
    adapter: str
    check: str
    status: str
    says: str = ""
    settings: tuple = ()
    timeout: float | None = None

    @property
    def engine(self):
        return "duckdb" if "duckdb" in self.adapter else "sqlite"

    def __str__(self):
        return f"{self.check}-{self.adapter.rpartition('.')[2]}"


def expect(check, status, says="", *, timeout=None, **settings):
    """The check gives this status, with `says` in its reason. `timeout` is for specimens that hang."""

    def decorate(cls):
        adapter = f"{cls.__module__}:{cls.__name__}"
        expectation = Expectation(adapter, check, status, says, tuple(settings.items()), timeout)
        cls.expected = (expectation, *vars(cls).get("expected", ()))
        return cls

    return decorate


def caught_by(check, says, **options):
    return expect(check, "failing", says, **options)


def passes(*checks):
    def decorate(cls):
        for check in checks:
            expect(check, "covered")(cls)
        return cls

    return decorate


def expectations():
    modules = [importlib.import_module(f"{__name__}.{name}") for name in MODULES]
    return [
        expectation
        for module in modules
        for cls in vars(module).values()
        if isinstance(cls, type) and cls.__module__ == module.__name__
        for expectation in vars(cls).get("expected", ())
    ]
