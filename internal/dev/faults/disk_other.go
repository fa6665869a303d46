//go:build unix && !linux

package main

import (
	"errors"
	"os"
)

func takePrivateMounts() {}

// disk is the directory of a world's PostgreSQL servers. Only on Linux can it be filled.
type disk struct {
	dir       string
	isMounted bool
}

func newDisk(dir string) (disk, error) { return disk{dir: dir}, os.Mkdir(dir, 0o700) }

func (disk) remove() {}

func (disk) fill(int) (complaint string, _ error) {
	return "", errors.New("this fault needs Linux; choose the others with -only")
}

func (disk) free(int) error { return nil }
