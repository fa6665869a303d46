package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/testenv"
)

const exchange = `
clusters: [{name: main, nodes: [%q]}]
dispatchers:
  - name: default
    consumers: [{name: sales, cluster: main, group_id: %s, topics: [{topic: orders, conversion: {rules: orders}}]}]
rules: [{name: orders, objects: [{table: orders, key: [id]}]}]
`

// loadWithTidemark leaves every setting at its default. Its clock starts with its process.
func loadWithTidemark(ctx context.Context, b *bench, database testenv.Database, conn *pgx.Conn) (measurement, error) {
	began, peak, err := b.runTidemark(ctx, database, fmt.Sprintf(exchange, b.kafka.Address, database.Name))
	if err != nil {
		return measurement{}, err
	}
	_, last, err := landed(ctx, conn)
	return measurement{last.Sub(began), peak}, err
}

// runTidemark has the real binary apply a file, and run the bus that is named after the database.
func (b *bench) runTidemark(ctx context.Context, database testenv.Database, file string) (began time.Time, peakMB float64, _ error) {
	binary := filepath.Join(b.dir, "tidemark")
	apply := exec.CommandContext(ctx, binary, "apply", "-f", "-", "--database-url", database.URL)
	apply.Stdin = strings.NewReader(file)
	for _, command := range []*exec.Cmd{exec.CommandContext(ctx, "go", "build", "-o", binary, "tidemark/cmd/tidemark"), apply} {
		if output, err := command.CombinedOutput(); err != nil {
			return began, 0, fmt.Errorf("%s: %w\n%s", command.Args[1], err, output)
		}
	}
	began = time.Now()
	process, err := testenv.StartProcess(exec.CommandContext(ctx, binary, "run", database.Name, "--database-url", database.URL))
	if err != nil {
		return began, 0, err
	}
	if peakMB = watchMemory(process); !process.ProcessState.Success() {
		err = fmt.Errorf("run: %v\n%s", process.ProcessState, process.Output())
	}
	return began, peakMB, err
}
