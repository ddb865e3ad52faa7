//go:build !control

package needy

import _ "github.com/nightherd-dev/nightherd"
