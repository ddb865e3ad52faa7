package cli

import "testing"

const testKey = "sk-ant-not-a-real-key-0123456789"

func TestACredentialIsStoredListedAndDeleted(t *testing.T) {
	s := newSession(t)
	s.run("credentials", "list").wantCode(0, "No credentials are stored")
	r := s.pipe(`{"apiKey": "`+testKey+`"}`, "credentials", "set", "work", "--type", "anthropicApi")
	r.wantCode(0, `"credentials": {"anthropicApi": {"name": "work"}}`)

	r = s.run("credentials", "list", "--json").wantCode(0)
	r.wantStdout(`"name": "work"`, `"updatedAt"`)
	wantNoText(t, r.stdout, testKey)
	s.run("__complete", "credentials", "delete", "").wantCode(0).wantStdout("work\n")

	s.run("credentials", "delete", "work").wantCode(0)
	s.run("credentials", "delete", "work").wantCode(exitFailed, `no credential is named "work"`)
}

func TestARefusedCredentialIsNeverQuoted(t *testing.T) {
	s := newSession(t)
	for stdin, want := range map[string]string{
		testKey:                          "expected a JSON object",
		`"` + testKey + `"`:              "expected a JSON object",
		`{"api_key": "` + testKey + `"}`: `did you mean "apiKey"`,
	} {
		r := s.pipe(stdin, "credentials", "set", "work", "--type", "anthropicApi").wantCode(exitUsage, want)
		wantNoText(t, r.stderr, testKey)
	}
	_, err := readSecretFile(testKey)
	if err == nil {
		t.Fatal("a file that does not exist was read")
	}
	wantNoText(t, err.Error(), testKey)
}

func TestASecretTooShortToMaskGetsAWarning(t *testing.T) {
	s := newSession(t)
	s.pipe(`{"apiKey": "abc"}`, "credentials", "set", "work", "--type", "anthropicApi").wantCode(0, "warning: a secret of fewer than")
}
