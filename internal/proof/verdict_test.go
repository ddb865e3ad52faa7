package proof

import "testing"

func pass() *Run { return &Run{Passed: true} }
func fail() *Run { return &Run{ExitCode: 1, Output: "got 1, want 42"} }

func cutOff() *Interruption { return &Interruption{Kind: "budget", Message: "API Error: 402"} }

func TestDecide(t *testing.T) {
	for name, tt := range map[string]struct {
		evidence Evidence
		want     Verdict
	}{
		"fixed":                {Evidence{Changed: true, Before: fail(), After: pass()}, Passed},
		"breaks nothing":       {Evidence{Changed: true, Before: pass(), After: pass()}, Passed},
		"still failing":        {Evidence{Changed: true, Before: fail(), After: fail()}, Failed},
		"broken":               {Evidence{Changed: true, Before: pass(), After: fail()}, Failed},
		"never checked":        {Evidence{Changed: true, Before: pass()}, Failed},
		"no change":            {Evidence{Before: pass(), After: pass()}, Unchanged},
		"no evidence":          {Evidence{}, Unchanged},
		"a protected file":     {Evidence{Changed: true, Protected: []string{"a"}, After: pass()}, Protected},
		"cannot be committed":  {Evidence{Changed: true, Uncommittable: []string{"a needs a filter"}, After: pass()}, Protected},
		"needs its test edits": {Evidence{Changed: true, After: pass(), OriginalTestsFail: true}, TestsEdited},
		"harmless test edits":  {Evidence{Changed: true, After: pass(), WithOriginalTests: pass()}, Passed},
		"allowed test edits":   {Evidence{Changed: true, After: pass(), TestEdits: []string{"a_test.go"}}, Passed},
		"a question":           {Evidence{Changed: true, After: pass(), Question: "why?"}, Blocked},
		"proof is lacking":     {Evidence{Changed: true, After: pass(), Level: None, RequireProof: true}, Unproved},
		"proof is there":       {Evidence{Changed: true, After: pass(), Level: ByTests, RequireProof: true}, Passed},

		"cut off, but fixed":     {Evidence{Changed: true, Before: fail(), After: pass(), Level: ByCheck, Interruption: cutOff()}, Passed},
		"cut off, passed before": {Evidence{Changed: true, Before: pass(), After: pass(), Interruption: cutOff()}, Unfinished},
		"cut off, no baseline":   {Evidence{Changed: true, After: pass(), Interruption: cutOff()}, Unfinished},
		"cut off, and failing":   {Evidence{Changed: true, Before: pass(), After: fail(), Interruption: cutOff()}, Failed},
		"cut off, no change":     {Evidence{Before: pass(), Interruption: cutOff()}, Unchanged},
		"cut off, edited":        {Evidence{Changed: true, After: pass(), OriginalTestsFail: true, Interruption: cutOff()}, TestsEdited},
	} {
		if got := Decide(tt.evidence); got != tt.want {
			t.Errorf("%s: got %s, want %s", name, got, tt.want)
		}
	}
}
