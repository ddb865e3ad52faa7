// Command nightherd runs workflows whose steps are coding agents in a sandbox.
package main

import (
	"os"

	"github.com/nightherd-dev/nightherd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
