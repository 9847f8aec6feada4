package sink

import (
	"os"
	"testing"
)

func TestPasses(t *testing.T) { t.Log("COVERS printed@kafka") }

func TestFails(t *testing.T) { t.Error("two rows were lost") }

func TestSkips(t *testing.T) { t.Skip("no broker") }

func TestRetries(t *testing.T) {
	if _, err := os.Stat("seen"); err != nil {
		os.WriteFile("seen", nil, 0o644)
		t.Fatal("the first attempt")
	}
}

func TestSkipsOneCase(t *testing.T) {
	t.Run("small", func(t *testing.T) {})
	t.Run("large", func(t *testing.T) { t.Skip("too slow") })
}
