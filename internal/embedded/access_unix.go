//go:build unix

package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// access lets PostgreSQL, which refuses to run as root, use a data directory when Tidemark runs as root. It is zero
// for any other user.
type access struct {
	// user is the account that PostgreSQL's programs run as.
	user *syscall.Credential
	// openDir is the data directory, kept open if the user may not enter one of its parents, such as /root. Programs
	// inherit it as descriptor 3 and reach it as /proc/self/fd/3.
	openDir *os.File
}

// grant fills in access if this process is root.
func (c *cluster) grant() (err error) {
	if os.Geteuid() != 0 {
		return nil
	}
	if c.user, err = adopt(c.path); err != nil {
		return err
	}
	if reachableByAll(filepath.Dir(c.path)) {
		return nil
	}
	if runtime.GOOS != "linux" {
		return fmt.Errorf("PostgreSQL does not run as root, and no other user can reach %s; run as an ordinary user", c.path)
	}
	c.openDir, err = os.Open(c.path)
	c.path = "/proc/self/fd/3"
	return err
}

// adopt returns the directory's owner, first giving it to an unprivileged user if that is root.
func adopt(path string) (*syscall.Credential, error) {
	var info syscall.Stat_t
	if err := syscall.Stat(path, &info); err != nil {
		return nil, err
	}
	if info.Uid != 0 {
		return &syscall.Credential{Uid: info.Uid, Gid: info.Gid}, nil
	}
	for _, name := range []string{"tidemark", "postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(account.Uid)
		gid, gidErr := strconv.Atoi(account.Gid)
		if uidErr != nil || gidErr != nil || uid == 0 {
			continue
		}
		err = filepath.WalkDir(path, func(entry string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Lchown(entry, uid, gid))
		})
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, err
	}
	return nil, errors.New("PostgreSQL does not run as root; create a user named tidemark for it, or run as an ordinary user")
}

// reachableByAll reports whether every user may enter the directory and each of its parents.
func reachableByAll(dir string) bool {
	for {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm()&0o001 == 0 {
			return false
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return true
		}
		dir = parent
	}
}

// confine gives the program a process group of its own, so that Ctrl-C reaches it only after the workers have finished.
func (c *cluster) confine(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Credential: c.user, Setpgid: true}
	dieWithParent(command.SysProcAttr)
	if c.openDir != nil {
		command.ExtraFiles = []*os.File{c.openDir}
	}
}

// interrupt asks for a fast shutdown.
func (*cluster) interrupt(server *exec.Cmd) error {
	if err := server.Process.Signal(syscall.SIGINT); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

func (c *cluster) close() {
	if c.openDir != nil {
		c.openDir.Close()
	}
}
