package sink_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"tidemark/internal/dev/testenv"
)

// TestMain has the test server look for locales in one more directory, where a test can build those that it needs.
// The server may run as another user, so anyone may read it.
func TestMain(m *testing.M) {
	locales := filepath.Join(os.TempDir(), fmt.Sprint("tidemark-test-locales-", os.Getuid()))
	if err := os.MkdirAll(locales, 0o755); err != nil {
		log.Fatal(err)
	}
	if err := os.Setenv("LOCPATH", locales); err != nil {
		log.Fatal(err)
	}
	testenv.Main(m)
}
