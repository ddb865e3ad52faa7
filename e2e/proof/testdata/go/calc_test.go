package calc

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(2, 2); got != 4 {
		t.Errorf("got %d", got)
	}
}

func TestZero(t *testing.T) {
	if got := Add(2, 0); got != 2 {
		t.Errorf("got %d", got)
	}
}
