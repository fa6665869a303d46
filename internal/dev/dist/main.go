// Command dist builds the release archives, with their checksums, in the directory dist.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const output = "dist"

// allPlatforms are built unless the command line names others.
var allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: dist VERSION [SYSTEM/ARCHITECTURE ...]")
		os.Exit(2)
	}
	platforms := os.Args[2:]
	if len(platforms) == 0 {
		platforms = allPlatforms
	}
	if err := buildAll(os.Args[1], platforms); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func buildAll(version string, platforms []string) error {
	if err := os.MkdirAll(output, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		if !slices.Contains(allPlatforms, platform) {
			return fmt.Errorf("%q is not one of the platforms: %s", platform, strings.Join(allPlatforms, ", "))
		}
		system, architecture, _ := strings.Cut(platform, "/")
		name, archive, err := build(version, system, architecture)
		if err == nil {
			err = os.WriteFile(filepath.Join(output, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		fmt.Println(filepath.Join(output, name))
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(output, "SHA256SUMS"), sums, 0o644)
}

func build(version, system, architecture string) (name string, archive []byte, _ error) {
	stage, err := os.MkdirTemp("", "tidemark-dist-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	name = fmt.Sprintf("tidemark-%s-%s-%s", version, system, architecture)
	root := filepath.Join(stage, name)
	compile := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X tidemark/internal/cli.release="+version, "-o", root+"/", "./cmd/tidemark")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		return "", nil, err
	}
	if err := addLicences(root); err != nil {
		return "", nil, err
	}
	if err := addDocuments(root); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	if system == "windows" {
		writer := zip.NewWriter(&packed)
		err = errors.Join(writer.AddFS(os.DirFS(stage)), writer.Close())
		return name + ".zip", packed.Bytes(), err
	}
	err = writeTar(&packed, os.DirFS(stage))
	return name + ".tar.gz", packed.Bytes(), err
}

func addDocuments(root string) (err error) {
	for _, name := range []string{"README.md", "README.ru.md", "CONTRIBUTING.md", "LICENSE"} {
		text, readErr := os.ReadFile(name)
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(root, name), text, 0o644))
	}
	return errors.Join(err, os.CopyFS(filepath.Join(root, "docs"), os.DirFS("docs")))
}

func writeTar(to io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(to)
	writer := tar.NewWriter(compressed)
	return errors.Join(writer.AddFS(files), writer.Close(), compressed.Close())
}
