package embedded

import "syscall"

// dieWithParent has the kernel ask for a fast shutdown if Tidemark is killed.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGINT }
