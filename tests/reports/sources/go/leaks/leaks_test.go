package leaks

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	m.Run()
	os.Exit(1) // As a leak detector does.
}

func TestLeaks(t *testing.T) {}
