package testenv

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const poolerSettings = `[databases]
%s = host=127.0.0.1 port=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
server_round_robin = 1
server_login_retry = 1
log_connections = 0
log_disconnections = 0
`

// Pooler is PgBouncer in transaction mode, before one database.
type Pooler struct {
	URL     string
	address string
	args    []string
	process *Process
}

// findProgram also looks where Debian keeps servers and PostgreSQL's tools.
func findProgram(name, debianPackage string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, pattern := range []string{"/usr/sbin", "/usr/lib/postgresql/*/bin"} {
		if found, _ := filepath.Glob(filepath.Join(pattern, name)); found != nil {
			return found[len(found)-1], nil
		}
	}
	return "", fmt.Errorf("%s is %w; install the package %s", name, ErrMissing, debianPackage)
}

// StartPooler keeps its settings in dir.
func StartPooler(ctx context.Context, dir string, database Database) (*Pooler, error) {
	program, err := findProgram("pgbouncer", "pgbouncer")
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(database.URL)
	if err != nil {
		return nil, err
	}
	pooled := *server
	pooled.Host = addresses[0]
	password, _ := server.User.Password()
	file := filepath.Join(dir, "pgbouncer.ini")
	if err := os.WriteFile(file, fmt.Appendf(nil, poolerSettings, database.Name, server.Port(), server.User.Username(), password, pooled.Port()), 0o600); err != nil {
		return nil, err
	}
	p := &Pooler{URL: pooled.String(), address: pooled.Host, args: []string{program, file}}
	if os.Geteuid() == 0 {
		p.args = []string{program, "-u", "nobody", file}
	}
	return p, p.Launch(ctx)
}

// Launch starts the pooler, also after Stop, and waits until it listens.
func (p *Pooler) Launch(ctx context.Context) error {
	process, err := StartProcess(exec.CommandContext(context.WithoutCancel(ctx), p.args[0], p.args[1:]...))
	if err != nil {
		return err
	}
	for p.process = process; ; {
		if conn, err := net.Dial("tcp", p.address); err == nil {
			return conn.Close()
		}
		select {
		case <-process.Exited():
			return fmt.Errorf("pgbouncer: %s", process.Output())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Stop kills the pooler.
func (p *Pooler) Stop() { p.process.Kill() }
