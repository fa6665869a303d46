package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"tidemark/internal/embedded"
)

func runTool(ctx context.Context, name string, args ...string) (string, error) {
	program, err := findProgram(name, "postgresql-client")
	if err != nil {
		return "", err
	}
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return string(output), nil
}

// Dump backs a database up to a file.
func Dump(ctx context.Context, url, file string) error {
	_, err := runTool(ctx, "pg_dump", "--format=custom", "--compress=0", "--file", file, "--dbname", url)
	return err
}

// Restore loads a backup into an empty database, as the user that the URL names.
func Restore(ctx context.Context, url, file string) error {
	_, err := runTool(ctx, "pg_restore", "--no-owner", "--exit-on-error", "--dbname", url, file)
	return err
}

// dumpPadding is pg_dump's headings, and the commands that only psql knows.
var dumpPadding = regexp.MustCompile(`(?m)^(--|\\(un)?restrict).*\n+`)

// DumpAsInserts returns a database as plain SQL, which any client can load into any build of PostgreSQL.
func DumpAsInserts(ctx context.Context, url string) (string, error) {
	dump, err := runTool(ctx, "pg_dump", "--inserts", "--no-owner", "--no-privileges", "--no-toast-compression", "--dbname", url)
	return dumpPadding.ReplaceAllString(dump, ""), err
}

// OwnServer starts a server that only this test uses, in a directory that may already hold one, and stops it when the test ends.
func OwnServer(t testing.TB, dir string) *embedded.Postgres {
	t.Helper()
	server, err := embedded.Start(t.Context(), embedded.Options{
		Dir: dir, Binaries: os.Getenv("TIDEMARK_POSTGRES_BIN"), Database: "tests", Settings: []string{"fsync=off"}, Announce: func(string) {},
	})
	Require(t, err)
	t.Cleanup(func() { _ = server.Stop() }) // The test may have stopped it.
	return server
}

// Clone takes a base backup of the running server that OwnServer started in dir, and returns a directory for OwnServer to start it in.
func Clone(t testing.TB, server *embedded.Postgres, dir string) string {
	t.Helper()
	clone := t.TempDir()
	Require(t, CopyServer(t.Context(), server, dir, clone))
	return clone
}

// CopyServer takes a base backup of the embedded server that runs in dir, so that another can be started in clone.
func CopyServer(ctx context.Context, server *embedded.Postgres, dir, clone string) error {
	_, err := runTool(ctx, "pg_basebackup", "--dbname", server.URL, "--pgdata", filepath.Join(clone, "postgres"), "--checkpoint=fast", "--no-sync", "--no-manifest")
	if err != nil {
		return err
	}
	password, err := os.ReadFile(filepath.Join(dir, "postgres.password"))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(clone, "postgres.password"), password, 0o600)
}
