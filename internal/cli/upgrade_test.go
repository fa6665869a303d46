package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/twmb/franz-go/pkg/kfake"

	"tidemark/internal/dev/testenv"
	"tidemark/migrations"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// formatOne is the last migration of the first storage format.
const formatOne = 6

// oldInstallation is a database in the first storage format, with a bus whose consumer reads the topic t.
type oldInstallation struct {
	url, dataDir string
	pool         *pgxpool.Pool
}

func newOldInstallation(t *testing.T) *oldInstallation {
	t.Helper()
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	testenv.Require(t, err)
	t.Cleanup(cluster.Close)
	o := &oldInstallation{url: testenv.NewDatabase(t).URL, dataDir: t.TempDir()}
	o.pool, err = pgxpool.New(t.Context(), o.url)
	testenv.Require(t, err)
	t.Cleanup(o.pool.Close)
	o.exec(t, `create schema if not exists tidemark`)
	conn := stdlib.OpenDBFromPool(o.pool)
	defer conn.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.Files, goose.WithTableName("tidemark.migrations"))
	testenv.Require(t, err)
	_, err = provider.UpTo(t.Context(), formatOne)
	testenv.Require(t, err)
	o.exec(t, fmt.Sprintf(`
		insert into tidemark.clusters values (default, 'main', '{%s}', '[]');
		insert into tidemark.buses values (default, 'erp', 1, 'erp', '', 'end', false, '[]');
		insert into tidemark.dispatchers values (default, 'default', 1, 1);
		insert into tidemark.consumers values (default, 'sales', 1, 1, 100, false, false, 'partition', false, false, '[]');
		insert into tidemark.consumer_topics values (1, 't', 0, 'earliest', 'utf-8', 'app', 'take', null, '')`, cluster.ListenAddrs()[0]))
	return o
}

func (o *oldInstallation) exec(t *testing.T, sql string) {
	t.Helper()
	_, err := o.pool.Exec(t.Context(), sql)
	testenv.Require(t, err)
}

func (o *oldInstallation) version(t *testing.T) (version int) {
	t.Helper()
	testenv.Require(t, o.pool.QueryRow(t.Context(), `select max(version_id) from tidemark.migrations`).Scan(&version))
	return version
}

// run gives the command a configuration file with a secret as its input.
func (o *oldInstallation) run(t *testing.T, command string) (status int, output string) {
	t.Helper()
	const file = `clusters: [{name: other, nodes: ["127.0.0.1:1"], parameters: {sasl.password: s3cret}}]`
	var out testenv.Output
	args := append(strings.Fields(command), "--database-url", o.url, "--data-dir", o.dataDir)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return Run(ctx, args, Streams{In: strings.NewReader(file), Out: &out, Err: &out}), out.String()
}

const oldHeartbeat = `insert into tidemark.workers (id, host, pid, serves, busy) values ('00000000-0000-0000-0000-000000000001', 'old-host', 4321, true, '[]')
	on conflict (id) do update set seen_at = now()`

func TestACommandThatChangesNothingWorksOnAnOlderSchemaAndLeavesIt(t *testing.T) {
	o := newOldInstallation(t)
	for command, want := range map[string]string{
		"apply -f - --dry-run": "other", "export": "sales", "status": "erp", "positions erp": "Never read", "journal": "",
		"messages main t": "OFFSET", "inbox list --consumer sales": "STATUS", "reset erp --all-topics --to-latest": "This is a preview",
		"inbox again --consumer sales": "Nothing was changed",
	} {
		if status, output := o.run(t, command); status != exitDone || !strings.Contains(output, want) {
			t.Errorf("%s: status %d: %s", command, status, output)
		}
		if version := o.version(t); version != formatOne {
			t.Fatalf("%s left version %d", command, version)
		}
	}
	if files, err := os.ReadDir(o.dataDir); err != nil || len(files) > 0 {
		t.Errorf("the data directory has %v (%v)", files, err)
	}
}

func TestAnUpgradeBesideALiveOlderWorkerIsRefusedNamingIt(t *testing.T) {
	o := newOldInstallation(t)
	o.exec(t, oldHeartbeat)
	var beating sync.WaitGroup
	beating.Go(func() {
		for t.Context().Err() == nil {
			_, _ = o.pool.Exec(t.Context(), oldHeartbeat) // It fails when the test ends.
			time.Sleep(100 * time.Millisecond)
		}
	})
	t.Cleanup(beating.Wait)
	for _, command := range []string{"apply -f - --dry-run", "status", "migrate", "apply -f -", "run erp", "watch", "serve --listen 127.0.0.1:0"} {
		if status, output := o.run(t, command); status != exitFailed || !strings.Contains(output, "old-host (pid 4321)") {
			t.Errorf("%s: status %d: %s", command, status, output)
		}
		if version := o.version(t); version != formatOne {
			t.Fatalf("%s left version %d", command, version)
		}
	}
}

func TestAnUpgradeOutwaitsASilentWorkerWhichThenCannotComeBack(t *testing.T) {
	o := newOldInstallation(t)
	o.exec(t, oldHeartbeat)
	o.exec(t, `update tidemark.workers set seen_at = now() - interval '9 seconds'`)
	if status, output := o.run(t, "apply -f -"); status != exitDone || o.version(t) == formatOne {
		t.Fatalf("status %d: %s", status, output)
	}
	if _, err := o.pool.Exec(t.Context(), oldHeartbeat); err == nil {
		t.Error("the older worker renewed its lease")
	}
}
