package testenv

import (
	"context"
	"fmt"
	"os/exec"
)

func runTool(ctx context.Context, name string, args ...string) error {
	program, err := findProgram(name, "postgresql-client")
	if err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}

// Dump backs a database up to a file.
func Dump(ctx context.Context, url, file string) error {
	return runTool(ctx, "pg_dump", "--format=custom", "--compress=0", "--file", file, "--dbname", url)
}

// Restore loads a backup into an empty database, as the user that the URL names.
func Restore(ctx context.Context, url, file string) error {
	return runTool(ctx, "pg_restore", "--no-owner", "--exit-on-error", "--dbname", url, file)
}
