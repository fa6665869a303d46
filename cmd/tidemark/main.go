// Command tidemark is the console, the worker pool and the command line.
package main

import "tidemark"

func main() { tidemark.Main() }
