-- storage-invariants kept store, format 2
-- engine: sqlite
-- test: test_app.py::test_fill
-- user_version = 0
-- application_id = 0
-- page_size = 4096
-- auto_vacuum = 0
-- encoding = UTF-8
-- journal_mode = delete
-- CREATE INDEX i ON t (fold(x))
-- CREATE TABLE t (x)
-- The database's file follows, compressed with zlib, in base64.
eJzt109qwlAQx/F5eaGgIK87t7M0CIJ4AdM2SCFY/LNwG00CgdhAeYtcqxfqRdyYFAvduZfvh5mB
gd8cYHabtPKFls3XOfO6kGcxRpaqImJv/SfoOvy3G7nPyuxkRv2x+xb30w0AAAAAAHDfNHgaO2dW
1WdetJW3r9sk3if6vn5LDlrpx1q9TsqmzidtFKn5Dc99dqwL74NbeB+/pEmfa6P+NzfuIl0BAAAA
AIDHY03g4qHw/wMAAAAA8MBC6wbZFdWhIdw=
