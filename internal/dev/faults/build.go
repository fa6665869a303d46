//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// build compiles the real binary. The one without a fence is made from a changed copy of a file, so the product has no such switch.
func build(ctx context.Context, dir string, withoutFence bool) (binary string, _ error) {
	binary = filepath.Join(dir, "tidemark")
	args := []string{"build", "-o", binary}
	if withoutFence {
		overlay, err := removeFence(ctx, dir)
		if err != nil {
			return "", err
		}
		args = append(args, "-overlay", overlay)
	}
	if output, err := exec.CommandContext(ctx, "go", append(args, "tidemark/cmd/tidemark")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, nil
}

func removeFence(ctx context.Context, dir string) (overlay string, _ error) {
	folder, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", "tidemark/internal/store").Output()
	if err != nil {
		return "", err
	}
	original := filepath.Join(strings.TrimSpace(string(folder)), "partitions.go")
	changed := filepath.Join(dir, "partitions.go")
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	for check, without := range map[string]string{"and token = $2 returning": "and (true or token = $2) returning", "select where $4 =": "select where true or $4 ="} {
		if !bytes.Contains(source, []byte(check)) {
			return "", fmt.Errorf("%s no longer has %q", original, check)
		}
		source = bytes.Replace(source, []byte(check), []byte(without), 1)
	}
	overlay = filepath.Join(dir, "overlay.json")
	return overlay, errors.Join(os.WriteFile(changed, source, 0o600), os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, original, changed), 0o600))
}
