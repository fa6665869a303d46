package embedded

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const oldestMajor = 15

// findBinaries returns a directory with PostgreSQL's programs. A major other than zero must be matched exactly,
// since a data directory can only be opened by the version that made it.
func findBinaries(ctx context.Context, options Options, major int) (string, error) {
	fits := func(dir string) bool {
		found := majorOfBinaries(ctx, dir)
		return found >= oldestMajor && (major == 0 || found == major)
	}
	wanted := "15 or newer"
	if major != 0 {
		wanted = fmt.Sprintf("%d, which made %s", major, filepath.Join(options.Dir, clusterDir))
	}
	if options.Binaries != "" {
		dir, err := filepath.Abs(options.Binaries)
		if err != nil || !fits(dir) {
			return "", fmt.Errorf("%s does not hold initdb and postgres of PostgreSQL %s; correct TIDEMARK_POSTGRES_BIN", options.Binaries, wanted)
		}
		return dir, nil
	}
	dirs := installedDirs(ctx)
	if i := slices.IndexFunc(dirs, fits); i >= 0 {
		return dirs[i], nil
	}
	if major != 0 && major != downloadedMajor {
		return "", fmt.Errorf("cannot find PostgreSQL %s; install it, or name its bin directory in TIDEMARK_POSTGRES_BIN", wanted)
	}
	dir, err := download(ctx, options.Announce)
	if err == nil && !fits(dir) {
		err = fmt.Errorf("the programs in %s do not run on this system", dir)
	}
	if err != nil {
		return "", fmt.Errorf("no PostgreSQL is installed, and it could not be downloaded; install PostgreSQL %s, or pass --database-url: %w", wanted, err)
	}
	return dir, nil
}

func installedDirs(ctx context.Context) []string {
	var dirs []string
	if path, err := exec.LookPath("postgres"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	if output, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(output)))
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/opt/homebrew/opt/postgresql@*/bin", "/usr/local/opt/postgresql@*/bin",
		`C:\Program Files\PostgreSQL\*\bin`,
	} {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		slices.Reverse(matches)
		dirs = append(dirs, matches...)
	}
	return dirs
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// majorOfBinaries returns zero unless the directory has a whole server; client packages have only some programs.
func majorOfBinaries(ctx context.Context, dir string) int {
	if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
		return 0
	}
	output, _ := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	match := versionLine.FindSubmatch(output)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1]))
	return major
}
