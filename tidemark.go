// Package tidemark reads Kafka topics into PostgreSQL. A program that calls Main is the tidemark command.
package tidemark

import (
	"os"

	"tidemark/internal/cli"
)

// Main runs the command line in os.Args, and exits.
func Main() { os.Exit(cli.Main()) }
