// The dashboard's event store and its janitor, in Go: janitor DIRECTORY
//
// It reads `record NAME`, `names` or `sweep` from each line of its input, and answers with a line of JSON.
package main

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

// sweep checkpoints. A reader can defeat that with no error, so it says when one did.
func sweep(db *sql.DB) error {
	var busy, frames, copied int
	err := db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &copied)
	if err == nil && busy != 0 {
		log.Printf("a reader is in the way: checkpointed %d of %d frames", copied, frames)
	}
	return err
}

func names(db *sql.DB) ([]string, error) {
	rows, err := db.Query("SELECT name FROM events ORDER BY id")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := []string{}
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		found = append(found, name)
	}
	return found, rows.Err()
}

func perform(db *sql.DB, request string) ([]string, error) {
	switch verb, name, _ := strings.Cut(request, " "); verb {
	case "record":
		_, err := db.Exec("INSERT INTO events (name) VALUES (?)", name)
		return nil, err
	case "names":
		return names(db)
	case "sweep":
		return nil, sweep(db)
	}
	return nil, fmt.Errorf("unknown request %q", request)
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: janitor DIRECTORY")
	}
	db, err := sql.Open(driver, filepath.Join(os.Args[1], "dashboard.db")+options)
	if err == nil {
		_, err = db.Exec("CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, name TEXT NOT NULL)")
	}
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	answers := json.NewEncoder(os.Stdout)
	answers.Encode(map[string]any{}) // It is ready.
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		if found, err := perform(db, requests.Text()); err != nil {
			answers.Encode(map[string]any{"error": err.Error()})
		} else {
			answers.Encode(map[string]any{"names": found})
		}
	}
}
