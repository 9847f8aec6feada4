package crashes

import "testing"

func TestBatchSmall(t *testing.T) {}

func TestPanics(t *testing.T) { panic("a nil row") }

func TestBatchLarge(t *testing.T) {}
