"""The published packages that benchmarks.packages measures, and what each suite needs in order to run.

An argument belongs here only if the suite cannot run without it. Slow and failing tests stay in.
"""

from typing import NamedTuple


class Package(NamedTuple):
    version: str
    kind: str
    source: str
    pytest_args: tuple[str, ...] = ()
    needs: str = ""
    """Pins, separated by spaces, of everything that its tests import and this project's `dev` extra lacks."""
    target: float | None = None
    """The most that `probe` should take, as a multiple of plain pytest's time."""


PACKAGES = {
    "sqlite-utils": Package("4.4", "sqlite3", "sqlite_utils", target=3),
    "django-taggit": Package(
        "6.0.0",  # The later source distributions leave out the tests.
        "Django",
        "taggit",
        (
            "--ds=tests.settings",  # Upstream names the settings to Django's own runner.
            "--override-ini=python_files=test*.py",  # That runner's pattern. Most tests are in tests.py.
        ),
        "djangorestframework==3.18.3",
        target=3,
    ),
    "dataset": Package("2.0.0", "SQLAlchemy", "dataset", needs="alembic==1.20.1 Mako==1.4.3", target=4),
    "django-solo": Package(
        "2.5.1",
        "Django",
        "solo",
        (
            "solo/tests/tests.py",  # pytest does not collect a file of this name unless told to.
            "--ds=solo.tests.settings",  # Upstream names the settings to Django's own runner.
        ),
    ),
    "django-treebeard": Package(
        "4.7.1",
        "Django",
        "treebeard",
        ("--ds=treebeard.tests.settings",),  # No file in the distribution names the settings.
    ),
    "duckdb-engine": Package(
        "0.17.0",
        "DuckDB, SQLAlchemy",
        "duckdb_engine",
        ("-m", "not remote_data"),  # These tests download extensions or call a hosted database.
        "fsspec==2025.9.0 sqlalchemy==2.0.43 pandas==2.3.3 numpy==2.3.4 pyarrow==21.0.0 pytz==2025.2 "
        "python-dateutil==2.9.0.post0 six==1.17.0 pytest-snapshot==0.9.0 pytest-remotedata==0.4.1",
    ),
    "huey": Package("3.5.5", "sqlite3, peewee", "huey"),
    "langgraph-checkpoint-sqlite": Package(
        "3.2.0",
        "aiosqlite, sqlite3",
        "langgraph",
        needs="charset-normalizer==3.5.3 distro==1.9.0 httpcore2==2.18.2 httpx2==2.18.2 jsonpatch==1.49 "
        "jsonpointer==3.13 langchain-core==1.9.6 langchain-protocol==0.0.22 langgraph==1.3.6 "
        "langgraph-checkpoint==4.4.2 langgraph-checkpoint-conformance==0.0.2 langgraph-prebuilt==1.2.0 "
        "langgraph-sdk==0.4.17 langsmith==0.18.3 meteorjson==3.13.0 ormsgpack==1.13.1 "
        "pytest-asyncio==1.5.0 pytest-mock==3.17.0 requests==2.34.2 requests-toolbelt==1.0.0 sniffio==1.3.1 "
        "sqlite-vec==0.1.9 tenacity==9.2.1 truststore==0.10.5 urllib3==2.8.1 uuid_utils==1.3.0 "
        "websockets==17.4 xxhash==4.1.0 zstandard==0.26.0",
    ),
    "sqlitedict": Package("2.1.0", "sqlite3, on its own thread", "sqlitedict.py"),
    "sqlite-migrate": Package(
        "0.1b0",
        "sqlite-utils",
        "sqlite_migrate",
        needs="sqlite-utils==3.38 python-dateutil==2.9.0.post0 six==1.17.0",
    ),
    "isso": Package(
        "0.14.0",
        "an application, sqlite3",
        "isso",
        needs="bleach==6.4.0 cffi==2.1.1 html5lib==1.1 misaka==2.1.1 mistune==3.4.0 pycparser==3.12 "
        "six==1.17.0 webencodings==0.6.1",
        target=4,
    ),
    "todoman": Package(
        "4.7.0",
        "an application, sqlite3",
        "todoman",
        needs="click-log==0.4.0 humanize==4.17.0 icalendar==7.3.3 parsedatetime==2.6 pytest-cov==7.0.0 "
        "pytz==2025.2 pyxdg==0.28 urwid==5.4.0 wcwidth==0.9.6",
        target=4,
    ),
    "diskcache": Package(
        "5.6.3",
        "sqlite3",
        "diskcache",
        # One file imports Django settings that the distribution leaves out, which would stop the whole run.
        ("--ignore=tests/test_djangocache.py",),
    ),
}
