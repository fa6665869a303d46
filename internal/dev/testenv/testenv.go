// Package testenv starts the real servers that tests and benchmarks need, each on first use.
package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"tidemark/internal/embedded"
)

var (
	cleanupMu sync.Mutex
	cleanups  []func()
)

// AtExit has Main call cleanup after the last test.
func AtExit(cleanup func()) {
	cleanupMu.Lock()
	defer cleanupMu.Unlock()
	cleanups = append([]func(){cleanup}, cleanups...)
}

// Main runs a package's tests, stops the servers that they started, and fails if a goroutine is left.
func Main(m *testing.M) {
	// Tests here mostly wait for servers, and property tests must give the same result each time.
	for name, value := range map[string]string{"test.parallel": "6", "rapid.seed": "1", "rapid.checks": "50", "rapid.nofailfile": "true"} {
		if known := flag.Lookup(name); known != nil {
			_ = known.Value.Set(value) // The command line, parsed later, still wins.
		}
	}
	// The highlighter's regular expressions keep a clock, which stops by itself some seconds after their last use.
	goleak.VerifyTestMain(cleaned{m}, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock"))
}

type cleaned struct{ *testing.M }

func (c cleaned) Run() int {
	status := c.M.Run()
	for _, cleanup := range cleanups {
		cleanup()
	}
	return status
}

func tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "tidemark-test-")
	if err == nil {
		AtExit(func() { os.RemoveAll(dir) })
	}
	return dir, err
}

// Require stops a test that cannot have what it needs. A missing program skips it, except in CI.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// SkipIfShort leaves out, under -short, a test that needs a JVM, a browser or the compiler.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("left out by -short")
	}
}

var postgres = sync.OnceValues(func() (*embedded.Postgres, error) {
	dir, err := tempDir()
	if err != nil {
		return nil, err
	}
	server, err := embedded.Start(context.Background(), embedded.Options{
		Dir: dir, Binaries: os.Getenv("TIDEMARK_POSTGRES_BIN"), Database: "tests",
		Settings: []string{
			"max_connections=400", "deadlock_timeout=200ms",
			// The server's zone is not UTC, so that nothing can depend on it being so.
			"timezone=Asia/Kolkata",
			// Hundreds of databases are made and never needed again, so looking after them is wasted.
			"fsync=off", "autovacuum=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0", "wal_init_zero=off",
		},
		Announce: func(message string) { fmt.Fprintln(os.Stderr, message) },
	})
	if err == nil {
		AtExit(func() { _ = server.Stop() })
	}
	return server, err
})

// Database is an empty database, owned by a user who is not a superuser.
type Database struct {
	Name string
	URL  string
	// AdminURL connects to it as a superuser.
	AdminURL string
}

// encodedTest is a test whose databases have a server encoding of its choice.
type encodedTest struct {
	testing.TB
	encoding string
}

// InEncoding makes the databases that are created for the returned test have a server encoding, such as LATIN1.
func InEncoding(t testing.TB, encoding string) testing.TB {
	return encodedTest{TB: t, encoding: encoding}
}

// NewDatabase creates a database that lasts until the package's tests end. Its encoding is UTF8, unless InEncoding or
// the variable TIDEMARK_TEST_ENCODING names another.
func NewDatabase(t testing.TB) Database {
	t.Helper()
	server, err := postgres()
	Require(t, err)
	database, err := createDatabase(t.Context(), server.URL, encodingOptions(t))
	Require(t, err)
	return database
}

// encodingOptions are those of CREATE DATABASE.
func encodingOptions(t testing.TB) string {
	encoding := os.Getenv("TIDEMARK_TEST_ENCODING")
	if encoded, ok := t.(encodedTest); ok {
		encoding = encoded.encoding
	}
	if encoding == "" {
		return ""
	}
	return `template template0 locale 'C' encoding '` + encoding + `'`
}

// CreateDatabase creates a database and its owner on the server that a superuser's URL leads to.
func CreateDatabase(ctx context.Context, serverURL string) (Database, error) {
	return createDatabase(ctx, serverURL, "")
}

func createDatabase(ctx context.Context, serverURL, options string) (Database, error) {
	create := `create database %[1]s owner %[1]s ` + options
	name := "t" + UniqueName()
	conn, err := pgx.Connect(ctx, serverURL)
	if err != nil {
		return Database{}, err
	}
	defer conn.Close(ctx)
	for _, statement := range []string{`create user %[1]s password '%[1]s'`, create} {
		if _, err := conn.Exec(ctx, fmt.Sprintf(statement, name)); err != nil {
			return Database{}, err
		}
	}
	address, err := url.Parse(serverURL)
	if err != nil {
		return Database{}, err
	}
	address.Path = name
	database := Database{Name: name, AdminURL: address.String()}
	address.User = url.UserPassword(name, name)
	database.URL = address.String()
	return database, nil
}

var apache = sync.OnceValues(func() (*ApacheKafka, error) {
	dir, err := tempDir()
	if err != nil {
		return nil, err
	}
	broker, err := startApacheKafka(context.Background(), dir, true, lightJVM("768m"))
	if err == nil {
		AtExit(broker.Stop)
	}
	return broker, err
})

// SharedApacheKafka returns the package's one broker. Each test uses topics and groups of its own.
func SharedApacheKafka(t testing.TB) *ApacheKafka {
	t.Helper()
	SkipIfShort(t)
	broker, err := apache()
	Require(t, err)
	return broker
}

// UniqueName returns lower-case letters and digits that no other test uses.
func UniqueName() string { return strings.ToLower(rand.Text()[:10]) }

// Eventually waits until check reports nothing amiss, and fails with its last report if it never does.
// It pauses for longer after a costly check, such as a whole command, which would else starve what it waits for.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	const patience = 90 * time.Second
	for deadline := time.Now().Add(patience); ; {
		began := time.Now()
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
		time.Sleep(min(max(3*time.Since(began), 50*time.Millisecond), time.Second))
	}
}
