-- storage-invariants kept store, format 1
-- engine: sqlite
-- test: test_app.py::test_fill
PRAGMA user_version = 7;
PRAGMA application_id = 0;
CREATE TABLE "odd name" (id INTEGER PRIMARY KEY AUTOINCREMENT, value, twice AS (id * 2));
INSERT INTO "odd name" ("id", "value") VALUES (1, X'00FF');
INSERT INTO "odd name" ("id", "value") VALUES (2, 'it''s;
'||X'00'||'ä');
INSERT INTO "odd name" ("id", "value") VALUES (3, 0.1);
INSERT INTO "odd name" ("id", "value") VALUES (4, NULL);
CREATE TABLE pairs (a, b, PRIMARY KEY (a, b)) WITHOUT ROWID;
INSERT INTO "pairs" ("a", "b") VALUES (1, 2);
PRAGMA writable_schema = ON; INSERT INTO sqlite_master VALUES ('table', 'words', 'words', 0, 'CREATE VIRTUAL TABLE words USING fts5(text)');
CREATE TABLE 'words_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO "words_config" ("k", "v") VALUES ('version', 4);
CREATE TABLE 'words_content'(id INTEGER PRIMARY KEY, c0);
INSERT INTO "words_content" ("id", "c0") VALUES (2, 'one; two');
INSERT INTO "words_content" ("id", "c0") VALUES (3, 'one; two');
INSERT INTO "words_content" ("id", "c0") VALUES (4, 'one; two');
INSERT INTO "words_content" ("id", "c0") VALUES (5, 'one; two');
CREATE TABLE 'words_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO "words_data" ("id", "block") VALUES (1, X'0408');
INSERT INTO "words_data" ("id", "block") VALUES (10, X'000000000102020002010101020101');
INSERT INTO "words_data" ("id", "block") VALUES (137438953473, X'0000002C04306F6E65010202010202010202010202010202010374776F0102030102030102030102030102030414');
INSERT INTO "words_data" ("id", "block") VALUES (274877906945, X'0000001204306F6E650101010374776F01010407');
CREATE TABLE 'words_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
INSERT INTO "words_docsize" ("id", "sz") VALUES (2, X'02');
INSERT INTO "words_docsize" ("id", "sz") VALUES (3, X'02');
INSERT INTO "words_docsize" ("id", "sz") VALUES (4, X'02');
INSERT INTO "words_docsize" ("id", "sz") VALUES (5, X'02');
CREATE TABLE 'words_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO "words_idx" ("segid", "term", "pgno") VALUES (1, X'', 2);
INSERT INTO "words_idx" ("segid", "term", "pgno") VALUES (2, X'', 2);
DELETE FROM sqlite_sequence;
INSERT INTO "sqlite_sequence" (_rowid_, "name", "seq") VALUES (1, 'odd name', 5);
PRAGMA writable_schema = RESET;
CREATE VIEW every AS SELECT * FROM pairs;
CREATE TRIGGER fills AFTER INSERT ON "odd name" BEGIN INSERT INTO words VALUES ('one; two'); END;
