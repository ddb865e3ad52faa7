// Package needy ends the process while it is initialised, unless it has its environment.
package needy

import "os"

func init() {
	if os.Getenv("NEEDY") == "" {
		os.Stderr.WriteString("NEEDY is not set\n")
		os.Exit(1)
	}
}
