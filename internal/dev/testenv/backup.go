package testenv

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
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
