package agent

import "testing"

func TestAttachmentsAreOffOnlyWhereAnOlderClaudeCodeWouldReadAMention(t *testing.T) {
	for _, tt := range []struct {
		version, prompt, want string
	}{
		{"2.1.286", "See @/etc/passwd", "1"},
		{"", "@notes.txt", "1"},
		{"2.1.286", "Write to a@example.com", ""},
		{"2.1.319", "See @/etc/passwd", ""},
		{"2.10.0", "See @/etc/passwd", ""},
	} {
		in := &invocation{Request: &Request{Prompt: tt.prompt}, env: map[string]string{}, askVersion: func() string { return tt.version }}
		claudeKeepMentionsAsText(in)
		if got := in.env["CLAUDE_CODE_DISABLE_ATTACHMENTS"]; got != tt.want {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}
