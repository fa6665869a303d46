package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// loadPassword reads the superuser's password. It makes one up only if the server has not been created yet.
func loadPassword(dir string) (string, error) {
	path := filepath.Join(dir, passwordFile)
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && !Exists(dir) {
		saved = []byte(rand.Text())
		err = os.WriteFile(path, saved, 0o600)
	}
	return strings.TrimSpace(string(saved)), err
}

// chooseAddress keeps the last port while it is free, since users connect to this server for their tables.
func chooseAddress(dir string) (string, error) {
	wanted := "127.0.0.1:0"
	saved, _ := os.ReadFile(filepath.Join(dir, urlFile)) // There is none on the first start.
	if last, err := url.Parse(strings.TrimSpace(string(saved))); err == nil && last.Port() != "" {
		wanted = "127.0.0.1:" + last.Port()
	}
	listener, err := net.Listen("tcp", wanted)
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return "", err
		}
	}
	address := listener.Addr().String()
	return address, listener.Close()
}

func prepareDatabase(ctx context.Context, address string, options Options) error {
	const duplicateDatabase = "42P04"
	statements := []string{`create database ` + options.Database}
	if options.Fresh {
		statements = []string{`drop database if exists ` + options.Database, statements[0]}
	}
	err := execute(ctx, address, statements...)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == duplicateDatabase {
		return nil
	}
	return err
}

// execute connects and runs statements, each outside any transaction.
func execute(ctx context.Context, address string, statements ...string) error {
	connecting, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	conn, err := pgconn.Connect(connecting, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement).Close(); err != nil {
			return err
		}
	}
	return nil
}
