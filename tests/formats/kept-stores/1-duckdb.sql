-- storage-invariants kept store, format 1
-- engine: duckdb
-- test: test_app.py::test_fill
CREATE SCHEMA "other";
CREATE TYPE "main"."mood" AS ENUM ('good', 'it''s bad');
CREATE SEQUENCE ids INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START 2 NO CYCLE;
CREATE TABLE other.t(id INTEGER DEFAULT(nextval('ids')) PRIMARY KEY, mood ENUM('good', 'it''s bad'), "data" BLOB, tags VARCHAR[], at_ TIMESTAMP, twice INTEGER GENERATED ALWAYS AS((id * 2)));
INSERT INTO "other"."t" ("id", "mood", "data", "tags", "at_") VALUES ('1', 'good', '\x00\xFF', '[''a, b'', NULL]', '2020-01-02 00:00:00');
CREATE INDEX times ON other.t(at_);
CREATE VIEW every AS SELECT * FROM other.t;
