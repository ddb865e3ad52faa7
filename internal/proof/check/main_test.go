package check

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

// TestMain keeps the developer's git configuration and network from the tests.
func TestMain(m *testing.M) {
	testenv.Enter(false)
	m.Run()
}
