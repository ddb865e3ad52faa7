// Package noisy prints while it is initialised, which is before nightherd's packages are.
package noisy

import "os"

func init() {
	os.Stdout.WriteString("noise\n")
	os.Stderr.WriteString("noise\n")
}
