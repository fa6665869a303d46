package migrations

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

// released has the SHA-256 of each migration that users' databases have already run. Add to it at each release.
var released = map[string]string{
	"0001_directory.sql":        "a2a89448135547f2de8b2e5f69c28db602d24aa52df7a9e602fbdb17bcead92d",
	"0002_runs_and_journal.sql": "5a57aff26ec55c44f79958b5666dc1b078fc46d60d65717f857854dad3972ff1",
	"0003_positions.sql":        "534809441f173808f58e666d60b62a7ec8951c7e5105a827bd910325c5a6be73",
	"0004_inbox.sql":            "e6201cc4f34461c5ff3e74492127a45a287573d6d7a6012a22461fd45c4f4fb7",
	"0005_users.sql":            "fc661368899866c909b2bb26c3d7055bdc7bf53d2d2ed544b6744fe8faa83b79",
	"0006_alerts.sql":           "ebe56f6230bd87a59d7ccaa914ba34552508f55e2f39559ee363c980ec5bbc96",
}

func TestReleasedMigrationsAreUnchanged(t *testing.T) {
	for name, want := range released {
		content, err := Files.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		// Git may check the files out with Windows line endings.
		text := strings.ReplaceAll(string(content), "\r\n", "\n")
		if got := fmt.Sprintf("%x", sha256.Sum256([]byte(text))); got != want {
			t.Errorf("%s was edited after its release; undo that, and put the change in a new migration", name)
		}
	}
}

func TestMigrationsAreNumberedWithoutGapsOrRepeats(t *testing.T) {
	names, err := fs.Glob(Files, "*.sql")
	if err != nil || len(names) < len(released) {
		t.Fatalf("got %v, %v", names, err)
	}
	for i, name := range names {
		if want := fmt.Sprintf("%04d_", i+1); !strings.HasPrefix(name, want) {
			t.Errorf("%s should begin with %s", name, want)
		}
	}
}
