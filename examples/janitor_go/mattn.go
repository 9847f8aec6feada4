//go:build mattn

package main

import _ "github.com/mattn/go-sqlite3"

const driver = "sqlite3"

// This driver's default is synchronous=NORMAL, which loses the latest commits in a power cut.
const options = "?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=5000"
