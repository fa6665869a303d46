package embedded

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// cluster runs PostgreSQL's programs on one of its data directories, as that directory's owner.
type cluster struct {
	binaries string
	// path is the directory as those programs must name it.
	path string
	access
}

func openCluster(binaries, path string) (*cluster, error) {
	c := &cluster{binaries: binaries, path: path}
	err := c.grant()
	return c, err
}

func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(c.binaries, program), args...)
	command.Dir = c.binaries
	// The user's PG* settings are for another server, and their locale may not be installed.
	command.Env = []string{"LC_ALL=C"}
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "PG") && !strings.HasPrefix(variable, "LC_ALL=") && !strings.HasPrefix(variable, "TIDEMARK_") {
			command.Env = append(command.Env, variable)
		}
	}
	c.confine(command)
	return command
}

func (c *cluster) run(ctx context.Context, program string, args ...string) error {
	if output, err := c.command(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s failed: %w\n%s", program, err, output)
	}
	return nil
}

func (c *cluster) stop(ctx context.Context) error {
	return c.run(ctx, "pg_ctl", "stop", "-D", c.path, "-m", "fast")
}

// create builds the directory under another name first, so that an interrupted start leaves no half of one.
func create(ctx context.Context, binaries, path, password string) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := os.WriteFile(filepath.Join(draft, "password"), []byte(password), 0o600); err != nil {
		return err
	}
	c, err := openCluster(binaries, draft)
	if err != nil {
		return err
	}
	defer c.close()
	// The C locale exists everywhere, and an upgrade of the system cannot reorder an index under it.
	err = c.run(ctx, "initdb", "-D", filepath.Join(c.path, "data"), "--username", owner, "--pwfile", filepath.Join(c.path, "password"),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--lc-ctype", characterLocale())
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(draft, "data"), path)
}

// majorOfCluster returns the major version that made a data directory, or zero if there is none.
func majorOfCluster(path string) int {
	version, _ := os.ReadFile(filepath.Join(path, "PG_VERSION"))
	major, _ := strconv.Atoi(strings.TrimSpace(string(version)))
	return major
}

// characterLocale lets upper, lower and ILIKE work beyond ASCII where the system has a neutral UTF-8 locale.
func characterLocale() string {
	if installed, _ := filepath.Glob("/usr/lib/locale/C.[uU][tT][fF]*8"); len(installed) > 0 {
		return "C.UTF-8"
	}
	return "C"
}
