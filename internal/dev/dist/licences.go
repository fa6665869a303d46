package main

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// addLicences gathers the notices of Go, of the embedded assets, and of each module that the binary in root was built from.
func addLicences(root string) error {
	binaries, _ := filepath.Glob(filepath.Join(root, "tidemark*")) // The pattern is well formed.
	info, err := buildinfo.ReadFile(binaries[0])
	if err != nil {
		return err
	}
	query := []string{"list", "-m", "-f", "{{.Path}} {{.Dir}}"}
	for _, module := range info.Deps {
		query = append(query, module.Path)
	}
	modules, err := exec.Command("go", query...).Output()
	goRoot, rootErr := exec.Command("go", "env", "GOROOT").Output()
	if err := errors.Join(err, rootErr); err != nil {
		return err
	}
	var all []byte
	for line := range strings.Lines(fmt.Sprintf("assets static/third_party\nGo %s%s", goRoot, modules)) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		files, err := os.ReadDir(dir)
		if files = slices.DeleteFunc(files, isNoNotice); len(files) == 0 {
			return errors.Join(fmt.Errorf("%s has no licence file", name), err)
		}
		for _, file := range files {
			text, err := os.ReadFile(filepath.Join(dir, file.Name()))
			if err != nil {
				return err
			}
			all = fmt.Appendf(all, "==== %s: %s\n\n%s\n", name, file.Name(), text)
		}
	}
	return os.WriteFile(filepath.Join(root, "THIRD-PARTY-LICENCES.txt"), all, 0o644)
}

func isNoNotice(file os.DirEntry) bool {
	name := strings.ToUpper(file.Name())
	return file.IsDir() || !strings.Contains(name, "LICENSE") && !strings.HasPrefix(name, "NOTICE") && !strings.HasPrefix(name, "COPYING")
}
