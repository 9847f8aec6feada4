package repeats

import "testing"

func TestRepeats(t *testing.T) {}

func TestWaits(t *testing.T) {
	t.Parallel()
	t.Log("COVERS parallel@kafka")
}

func TestWaitsAndSkips(t *testing.T) {
	t.Parallel()
	t.Skip("no broker")
}

func BenchmarkFlush(b *testing.B) {}
