package document_test

import (
	"testing"

	"github.com/nightherd-dev/nightherd/internal/testenv"
)

func TestMain(m *testing.M) { testenv.RunCapped(m) }
