package store_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/store"
)

// forgetfulWriter drops everything once the relay has forgotten its connection.
type forgetfulWriter struct {
	io.Writer
	isForgotten func() bool
}

func (w forgetfulWriter) Write(p []byte) (int, error) {
	if w.isForgotten() {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

// openThroughFirewall opens a database through a relay. forget leaves the connections that are open at that moment half open.
func openThroughFirewall(t *testing.T, address string) (_ *store.DB, forget func()) {
	t.Helper()
	parsed, err := url.Parse(address)
	testenv.Require(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Require(t, err)
	var (
		era    atomic.Int64
		relays sync.WaitGroup
	)
	t.Cleanup(relays.Wait)
	t.Cleanup(func() { listener.Close() })
	serverAddress := parsed.Host
	relays.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", serverAddress)
			if err != nil {
				client.Close()
				continue
			}
			born := era.Load()
			isForgotten := func() bool { return era.Load() != born }
			relays.Go(func() {
				_, _ = io.Copy(forgetfulWriter{client, isForgotten}, server)
				if !isForgotten() {
					client.Close()
				}
			})
			relays.Go(func() {
				_, _ = io.Copy(forgetfulWriter{server, isForgotten}, client)
				server.Close()
				client.Close()
			})
		}
	})
	parsed.Host = listener.Addr().String()
	db, err := store.Open(t.Context(), parsed.String())
	testenv.Require(t, err)
	t.Cleanup(db.Close)
	return db, func() { era.Add(1) }
}

// loginThatSwitchesRole returns the address of a new login, whose sessions act as the database's user.
func loginThatSwitchesRole(t *testing.T, database testenv.Database) string {
	t.Helper()
	address, err := url.Parse(database.URL)
	testenv.Require(t, err)
	admin, err := pgx.Connect(t.Context(), database.AdminURL)
	testenv.Require(t, err)
	defer admin.Close(t.Context())
	login, owner := "login"+testenv.UniqueName(), address.User.Username()
	_, err = admin.Exec(t.Context(), fmt.Sprintf(`create user %s password '%[1]s' in role %s; alter role %[1]s set role = %s`, login, owner))
	testenv.Require(t, err)
	address.User = url.UserPassword(login, login)
	return address.String()
}

// Both halves take a quarter of a minute, but only in waiting.
func TestAHalfOpenConnectionFailsAndASlowStatementDoesNot(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	defer cases.Wait()
	switched := testenv.NewMigratedDatabase(t)
	asOwner, _ := openThroughFirewall(t, loginThatSwitchesRole(t, switched))
	cases.Go(func() {
		if _, err := asOwner.Exec(t.Context(), `select pg_sleep(14)`); err != nil {
			t.Errorf("a slow statement failed under another role: %v", err)
		}
	})
	for _, isPooled := range []bool{false, true} {
		address := func() string {
			database := testenv.NewMigratedDatabase(t)
			if !isPooled {
				return database.URL
			}
			pooler, err := testenv.StartPooler(t.Context(), t.TempDir(), database)
			testenv.Require(t, err)
			t.Cleanup(pooler.Stop)
			return pooler.URL
		}
		slow, _ := openThroughFirewall(t, address())
		cases.Go(func() {
			if _, err := slow.Exec(t.Context(), `select pg_sleep(14)`); err != nil {
				t.Errorf("pooled %t: a slow statement failed: %v", isPooled, err)
			}
		})
		db, forget := openThroughFirewall(t, address())
		cases.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
			defer cancel()
			err := db.WorkTx(ctx, func(tx pgx.Tx) error {
				forget()
				_, err := tx.Exec(ctx, `select`)
				return err
			})
			if err == nil || ctx.Err() != nil {
				t.Errorf("pooled %t: a statement on a half-open connection ended with %v", isPooled, err)
			}
			if err := db.WorkTx(ctx, func(pgx.Tx) error { return nil }); err != nil {
				t.Errorf("pooled %t: the next transaction failed: %v", isPooled, err)
			}
		})
	}
}
