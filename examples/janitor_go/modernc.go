//go:build !mattn

package main

import _ "modernc.org/sqlite"

const driver = "sqlite"
const options = "?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
