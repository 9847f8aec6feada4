"""The watchers of the drivers: that they see every way of writing."""

import contextlib
import sqlite3
import sys
from unittest import mock

import apsw
import duckdb
import pytest

from pytest_storage_invariants.core import sql
from pytest_storage_invariants.system.drivers import apsw as watched_apsw
from pytest_storage_invariants.system.drivers import attach
from pytest_storage_invariants.system.drivers import duckdb as watched_duckdb
from pytest_storage_invariants.system.drivers import sqlite3 as watched_sqlite3
from pytest_storage_invariants.system.drivers.links import Links, Listener, Redirector
from pytest_storage_invariants.system.drivers.observer import watch_drivers
from pytest_storage_invariants.system.observe import patches

# Each public name of a driver is watched, or is listed here because it cannot change a database file.
RULED_OUT = {
    sqlite3.Connection: """autocommit create_aggregate create_collation create_function create_window_function
        deserialize enable_load_extension getconfig getlimit in_transaction interrupt isolation_level iterdump
        load_extension row_factory serialize set_authorizer set_progress_handler set_trace_callback setconfig
        setlimit text_factory total_changes cursor""",
    sqlite3.Cursor: """arraysize connection description lastrowid row_factory rowcount setinputsizes
        setoutputsize""",
    apsw.Connection: """as_async async_controller async_run authorizer autovacuum_pages cache_stats changes
        collation_needed column_metadata config convert_binding convert_jsonb create_aggregate_function
        create_collation create_module create_scalar_function create_window_function cursor cursor_factory
        data_version db_filename db_names deserialize drop_modules enable_load_extension exec_trace
        file_control filename filename_journal filename_wal fts5_tokenizer fts5_tokenizer_available
        get_autocommit get_exec_trace get_row_trace in_transaction interrupt is_async is_interrupted
        last_insert_rowid limit load_extension open_flags open_vfs overload_function preupdate_hook read
        readonly register_fts5_function register_fts5_tokenizer release_memory reserve_bytes row_trace
        serialize set_authorizer set_busy_handler set_busy_timeout set_commit_hook set_exec_trace
        set_last_insert_rowid set_profile set_progress_handler set_rollback_hook set_row_trace set_update_hook
        set_wal_hook setlk_timeout sqlite3_pointer status system_errno table_exists total_changes trace_v2
        transaction_mode txn_state vfsname vtab_config vtab_on_conflict wal_autocheckpoint""",
    apsw.Cursor: """aclose bindings_count bindings_names connection convert_binding convert_jsonb description
        description_full exec_trace expanded_sql get_connection get_description get_exec_trace get_row_trace
        has_vdbe is_explain is_readonly row_trace set_exec_trace set_row_trace sql""",
    duckdb.DuckDBPyConnection: """array_type create_function decimal_type description disable_profiling dtype
        enable_profiling enum_type extract_statements fetch_record_batch filesystem_is_registered from_arrow
        from_csv_auto from_df from_parquet get_profiling_information get_table_names install_extension
        interrupt list_filesystems list_type load_extension map_type query_progress read_csv read_json
        read_parquet register register_filesystem remove_function row_type rowcount sqltype string_type
        struct_type table table_function tf to_arrow_reader torch type union_type unregister
        unregister_filesystem values view""",
    duckdb.DuckDBPyRelation: """aggregate alias any_value apply arg_max arg_min avg bit_and bit_or bit_xor
        bitstring_agg bool_and bool_or close columns count cross cume_dist dense_rank describe description
        distinct drop dtypes except_ explain favg fetch_arrow_reader fetch_record_batch filter first
        first_value fsum geomean group_by head histogram intersect iter_rows join lag last last_value lead
        limit list map max mean median min mode n_tile nth_value offset order percent_rank pivot preview
        product project
        quantile quantile_cont quantile_disc rank rank_dense record_batch rename row_number sample select
        select_dtypes select_types set_alias shape show sort sql_query std stddev stddev_pop stddev_samp
        string_agg sum tf to_arrow_reader to_csv to_parquet torch type types union union_by_name unique unnest
        unpivot value_counts var var_pop var_samp variance with_columns write_csv write_parquet""",
}
WATCHED = {
    sqlite3.Connection: (*watched_sqlite3.EXECUTES, "commit", "rollback", "backup", "blobopen", "close"),
    sqlite3.Cursor: (*watched_sqlite3.EXECUTES, *watched_sqlite3.FETCHES),
    apsw.Connection: (
        *(*watched_apsw.EXECUTES, *watched_apsw.CONNECTION_CALLS, *watched_apsw.BLOB_OPENERS),
        *("backup", "wal_checkpoint", "close", "aclose"),
    ),
    apsw.Cursor: (*watched_apsw.EXECUTES, *watched_apsw.FETCHES, "get"),
    duckdb.DuckDBPyConnection: (
        *(*watched_duckdb.QUERIES, *watched_duckdb.COMMANDS, *watched_duckdb.FETCHES),
        *(*watched_duckdb.CURSORS, *watched_duckdb.APPENDERS, "close"),
    ),
    duckdb.DuckDBPyRelation: (*watched_duckdb.RELATION_WRITES, *watched_duckdb.RELATION_READS, "query"),
}
if hasattr(duckdb, "Appender"):
    WATCHED[duckdb.Appender], RULED_OUT[duckdb.Appender] = ("flush",), "append_row append_rows clear"
PATCHED = [sqlite3, sqlite3.dbapi2, apsw, duckdb, *WATCHED]


@pytest.mark.parametrize("driver_class", WATCHED, ids=lambda each: f"{each.__module__}.{each.__name__}")
def test_every_method_is_watched_or_ruled_out(driver_class):
    known = {name.replace("_", "") for name in (*WATCHED[driver_class], *RULED_OUT[driver_class].split())}
    public = [name for name in dir(driver_class) if name[0].islower()]
    assert [name for name in public if name.replace("_", "") not in known] == []


class Notes(Listener):
    hears_backups = True

    def __init__(self):
        self.statements, self.errors = [], []

    def statement(self, link, statement):
        self.statements.append(statement)

    def returned(self, link, step, error):
        self.errors += [str(error)] if error else []


@contextlib.contextmanager
def watching():
    """The patches last as long as the process, so each attribute that they change is put back here."""
    before = {owner: dict(vars(owner)) for owner in PATCHED}
    with mock.patch.object(sys, "meta_path", list(sys.meta_path)), mock.patch.dict(patches._waiting):
        watch_drivers(Links(notes := Notes(), Redirector()))
        try:
            yield notes
        finally:
            for owner, attributes in before.items():
                for name, value in attributes.items():
                    if vars(owner)[name] is not value:
                        setattr(owner, name, value)


CONNECT = {
    "sqlite3": lambda: sqlite3.connect(":memory:"),
    "apsw": lambda: apsw.Connection(":memory:"),
    "duckdb": lambda: duckdb.connect(),
}


@pytest.mark.parametrize("driver", CONNECT)
def test_a_statement_is_heard_once(driver):
    with watching() as notes:
        CONNECT[driver]().execute("SELECT 1").fetchall()
    assert notes.statements == ["SELECT 1"]


@pytest.mark.parametrize("driver", ["sqlite3", "apsw"])
@pytest.mark.parametrize("fetch", [list, lambda cursor: cursor.fetchall()], ids=["iterating", "fetchall"])
def test_an_error_at_a_fetch_is_seen(driver, fetch):
    with watching() as notes:
        cursor = CONNECT[driver]().execute("SELECT json(column1) FROM (VALUES ('1'), ('2'), ('{'))")
        with pytest.raises((sqlite3.Error, apsw.Error)):
            fetch(cursor)
    assert ["malformed JSON" in error for error in notes.errors] == [True]


@pytest.mark.parametrize(
    "script",
    [
        'PREPARE "Add" AS INSERT INTO t VALUES ($1); EXECUTE add(1)',
        "PREPARE look AS FROM t; EXECUTE look",
        "PREPARE add AS INSERT INTO t VALUES (1); EXPLAIN ANALYZE EXECUTE add",
        "EXPLAIN ANALYZE INSERT INTO t VALUES (1)",
        "EXPLAIN (FORMAT json, ANALYZE) INSERT INTO t VALUES (1)",
        "EXPLAIN (FORMAT json) INSERT INTO t VALUES (1)",
        "EXPLAIN INSERT INTO t VALUES (1)",
        "/* a /* b */ c */ INSERT INTO t VALUES (1)",
    ],
)
def test_a_change_is_heard_just_when_duckdb_makes_one(script):
    with watching() as notes, duckdb.connect() as db:
        rows = db.execute("CREATE TABLE t (x INT)").execute(script).execute("FROM t").fetchall()
    assert sum(sql.changes_rows(each, "duckdb") for each in notes.statements) == len(rows)


@pytest.mark.parametrize("driver", ["sqlite3", "apsw"])
def test_a_backup_is_a_change_of_its_target(driver):
    with watching() as notes:
        source, target = CONNECT[driver](), CONNECT[driver]()
        notes.statement = lambda link, text: notes.statements.append(
            (link.connection(), sql.verb(text, "sqlite"))
        )
        source.backup(target) if driver == "sqlite3" else target.backup("main", source, "main").finish()
    assert notes.statements == [(target, "update")]


def test_a_script_that_is_taken_apart_runs_as_a_whole_one_does():
    script = "CREATE TABLE t (x, y); INSERT INTO t VALUES (?, '?'), (:x, 2); SELECT CAST(x'ff' AS TEXT)"
    with watching() as notes:
        notes.intercepts = True
        found = CONNECT["sqlite3"]().executescript(script).execute("SELECT * FROM t").fetchall()
    assert found == CONNECT["sqlite3"]().executescript(script).execute("SELECT * FROM t").fetchall()


@pytest.mark.parametrize(
    ("attached", "name"),
    [
        ("'dbname=shop' AS shop (READ_ONLY, TYPE postgres)", "dbname=shop"),
        ("'postgres:dbname=shop'", "postgres:dbname=shop"),
        ("'ducklake:postgres:dbname=lake'", "ducklake:postgres:dbname=lake"),
        ("'ducklake:sqlite:lake.db'", "ducklake:sqlite:/copy"),
        ("'shop.db' AS type (TYPE 'sqlite')", "/copy"),
    ],
)
def test_only_a_file_is_attached_in_a_copy(attached, name):
    links = Links(Listener(), Redirector())
    links.redirector.path_to_open = lambda _path, _read_only: "/copy"
    assert attach.redirect(links, f"ATTACH {attached}", "duckdb", None).split("'")[1] == name


@pytest.mark.skipif(not hasattr(duckdb, "Appender"), reason="this DuckDB has no appender")
def test_an_appender_of_a_connection_that_is_older_than_the_watching_still_works():
    with duckdb.connect() as db:
        db.execute("CREATE TABLE t (x INT)")
        with watching(), db.appender("t") as appender:
            appender.append_row(1)
        assert db.execute("FROM t").fetchall() == [(1,)]
