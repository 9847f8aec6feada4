-- storage-invariants kept store, format 1
-- engine: sqlite
-- test: tests/proof_cache.py::test_rename
PRAGMA user_version = 0;
PRAGMA application_id = 0;
CREATE TABLE cache (key);
INSERT INTO "cache" (_rowid_, "key") VALUES (1, 'b');
PRAGMA writable_schema = RESET;
