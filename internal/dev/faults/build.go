//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// flaw takes a safeguard out of a copy of one file, so that the product needs no such switch.
type flaw struct {
	pkg, file    string
	replacements map[string]string
}

var (
	noFence = []flaw{
		{"tidemark/internal/store", "batches.go", map[string]string{"where id = $1 and token = $2": "where id = $1 and (true or token = $2)"}},
		{"tidemark/internal/store", "positions.go", map[string]string{"where coalesce($7::bigint =": "where true or coalesce($7::bigint ="}},
	}
	noMarker = flaw{"tidemark/internal/exchange/sender", "recover.go", map[string]string{"compare(state, found)": "compare(state, state.Confirmed)"}}
)

// build compiles the real binary, with flaws if there are any.
func build(ctx context.Context, dir string, flaws []flaw) (binary string, _ error) {
	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for _, f := range flaws {
		changed := filepath.Join(dir, f.file)
		original, err := f.write(ctx, changed)
		if err != nil {
			return "", err
		}
		overlay.Replace[original] = changed
	}
	overlayFile := filepath.Join(dir, "overlay.json")
	encoded, _ := json.Marshal(overlay) // Text always encodes.
	if err := os.WriteFile(overlayFile, encoded, 0o600); err != nil {
		return "", err
	}
	binary = filepath.Join(dir, "tidemark")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "-overlay", overlayFile, "tidemark/cmd/tidemark").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, nil
}

// write makes the changed copy, and returns the original's path.
func (f flaw) write(ctx context.Context, changed string) (original string, _ error) {
	folder, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", f.pkg).Output()
	if err != nil {
		return "", err
	}
	original = filepath.Join(strings.TrimSpace(string(folder)), f.file)
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	for check, without := range f.replacements {
		if !bytes.Contains(source, []byte(check)) {
			return "", fmt.Errorf("%s no longer has %q", original, check)
		}
		source = bytes.Replace(source, []byte(check), []byte(without), 1)
	}
	return original, os.WriteFile(changed, source, 0o600)
}
