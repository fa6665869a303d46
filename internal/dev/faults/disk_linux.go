package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const (
	privateMountsVariable = "TIDEMARK_FAULTS_PRIVATE_MOUNTS"
	roomyDisk             = "size=6g"
)

// takePrivateMounts starts the program again in a mount namespace of its own, so that no other process sees its
// filesystems and none outlives it. It returns if that is done already, or is not permitted.
func takePrivateMounts() {
	self, err := os.Executable()
	if err != nil || hasPrivateMounts() {
		return
	}
	runtime.LockOSThread() // The namespace is the thread's.
	defer runtime.UnlockOSThread()
	if syscall.Unshare(syscall.CLONE_NEWNS) == nil && syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, "") == nil {
		_ = syscall.Exec(self, os.Args, append(os.Environ(), privateMountsVariable+"=1")) // Without it, the disk is filled in the other way.
	}
}

func hasPrivateMounts() bool { return os.Getenv(privateMountsVariable) != "" }

// disk is the directory of a world's PostgreSQL servers. Where mounting is permitted, it is a filesystem in memory that
// can be shrunk until it is full. Elsewhere a limit on the size of files makes the server's writes fail.
type disk struct {
	dir       string
	isMounted bool
}

func newDisk(dir string) (disk, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return disk{}, err
	}
	return disk{dir: dir, isMounted: hasPrivateMounts() && syscall.Mount("tmpfs", dir, "tmpfs", 0, roomyDisk) == nil}, nil
}

func (d disk) remove() {
	if d.isMounted {
		_ = syscall.Unmount(d.dir, syscall.MNT_DETACH) // At the latest, it goes with the namespace.
	}
}

// fill leaves no room for the server with that first process. Call it again to take any room that has been freed.
// It returns the words with which the server will complain.
func (d disk) fill(pid int) (complaint string, _ error) {
	if !d.isMounted {
		return "File too large", limitFiles(pid, "1048576")
	}
	var usage syscall.Statfs_t
	if err := syscall.Statfs(d.dir, &usage); err != nil {
		return "", err
	}
	return "No space left on device", syscall.Mount("", d.dir, "", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", usage.Blocks-usage.Bfree))
}

func (d disk) free(pid int) error {
	if !d.isMounted {
		return limitFiles(pid, "unlimited")
	}
	return syscall.Mount("", d.dir, "", syscall.MS_REMOUNT, roomyDisk)
}

// limitFiles sets the limit of a process and of its children. Those that have ended need none.
func limitFiles(pid int, bytes string) error {
	process := fmt.Sprint("/proc/", pid)
	var owner syscall.Stat_t
	if syscall.Stat(process, &owner) != nil {
		return nil
	}
	command := exec.Command("prlimit", "--pid", strconv.Itoa(pid), "--fsize="+bytes+":")
	if os.Geteuid() == 0 {
		// The server then runs as another user, whose limits a container's root may not set.
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}
	}
	if output, err := command.CombinedOutput(); err != nil && syscall.Stat(process, &owner) == nil {
		return fmt.Errorf("prlimit: %w: %s", err, output)
	}
	children, _ := os.ReadFile(fmt.Sprintf("%s/task/%d/children", process, pid))
	for field := range strings.FieldsSeq(string(children)) {
		if child, err := strconv.Atoi(field); err == nil {
			_ = limitFiles(child, bytes) // The same has just worked for its parent, so it can only be ending.
		}
	}
	return nil
}
