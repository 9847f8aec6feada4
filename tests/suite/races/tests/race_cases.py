import duckdb
import pytest
from click.testing import CliRunner
from desk import calls, libraries

SCHEMA = """
    CREATE TABLE totals AS SELECT 0 AS n, 1700000000 AS long;
    CREATE TABLE jobs (id INTEGER PRIMARY KEY, name);
    INSERT INTO jobs VALUES (1, 'sweep');
    CREATE TABLE orders (id INTEGER PRIMARY KEY, invoice_id);
    CREATE TABLE lines (parent REFERENCES orders);
    CREATE TABLE notes (about, position);
    CREATE TABLE tickets (code UNIQUE, seat);
"""
ON_ONE_FILE = """
    in_an_id_column in_a_long_number in_a_reference refers_in_either_order stores_an_expiry beside_a_generator
    beside_sql_random draws_in_sql prints_the_job returns_the_row at_a_later_turn has_a_long_loop
    refuses_the_loser refuses_too_late returns_a_count reads_a_long_number_back
"""


def filled(path):
    db = calls.connect(path)
    db.executescript(SCHEMA)
    return db


@pytest.mark.parametrize("name", ON_ONE_FILE.split())
def test_on_one_file(tmp_path, name):
    getattr(calls, name)(filled(tmp_path / "a.db"))


def test_on_two_files(tmp_path):
    calls.in_a_second_database(filled(tmp_path / "a.db"), filled(tmp_path / "b.db"))


def test_own_memory():
    calls.Tally().in_its_own_memory()
    libraries.in_its_own_engine(libraries.memory_engine())


def test_request(tmp_path):
    filled(path := tmp_path / "a.db").close()
    libraries.site.config["FILE"] = path
    assert libraries.site.test_client().post("/").status_code == 200


@pytest.mark.parametrize("name", ["echoes_the_number", "says_that_it_retries"])
def test_command(tmp_path, name):
    filled(path := str(tmp_path / "a.db")).close()
    assert CliRunner().invoke(getattr(libraries, name), [path]).exit_code == 0


def test_memory():
    calls.in_the_tests_memory(filled(":memory:"))


@pytest.mark.parametrize("name", ["draws_on_duckdb", "draws_twice_on_duckdb"])
def test_on_duckdb(tmp_path, name):
    with duckdb.connect(path := str(tmp_path / "a.duckdb")) as db:
        db.execute(
            "CREATE TABLE days (day INT PRIMARY KEY); CREATE TABLE draws (id UUID PRIMARY KEY, luck DOUBLE)"
        )
    getattr(calls, name)(path)
