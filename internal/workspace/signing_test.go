package workspace

import (
	"os"
	"strings"
	"testing"
)

// signWithSSH sets a repository up to sign with a new key, and to trust that key.
const signWithSSH = `ssh-keygen -q -t ed25519 -N '' -f ../key; echo "tester@example.com $(cat ../key.pub)" > ../signers
	git config gpg.format ssh; git config user.signingKey "$PWD/../key"; git config gpg.ssh.allowedSignersFile "$PWD/../signers"
	git config commit.gpgSign yes`

func TestCommitsAreSignedAsTheUsersAre(t *testing.T) {
	// The path of gpg-agent's socket must be short.
	keyring, err := os.MkdirTemp("", "gpg")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GNUPGHOME", keyring)
	t.Cleanup(func() { sh(t, "/", `gpgconf --kill all; rm -rf "$GNUPGHOME"`) })

	const signWithGPG = `gpg -q --batch --passphrase '' --quick-generate-key 'Tester <tester@example.com>' ed25519 sign never
		git config commit.gpgSign true`
	for name, tt := range map[string]struct{ setUp, want string }{
		"gpg":          {signWithGPG, "G The work\nG Uncommitted changes"},
		"ssh":          {signWithSSH, "G The work\nG Uncommitted changes"},
		"switched off": {signWithSSH + "; git config commit.gpgSign false", "N The work\nN Uncommitted changes"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newRepository(t, tt.setUp+"; echo 2 > value")
			w := newWorkspace(t, Options{Repository: dir, Uncommitted: true})
			if err := w.CheckSigning(t.Context()); err != nil {
				t.Fatal(err)
			}
			publish(t, w, changeBy(t, w, "echo 3 > value"))
			wantOutput(t, dir, "git log --format='%G? %s' main..result", tt.want)
		})
	}
}

func TestNothingIsCommittedUnsignedForWantOfTheKey(t *testing.T) {
	dir := newRepository(t, signWithSSH+"; rm ../key ../key.pub")
	w := newWorkspace(t, Options{Repository: dir})
	_, commitErr := w.Commit(t.Context(), changeBy(t, w, "echo 2 > value"), nil, "The work")
	for _, err := range []error{w.CheckSigning(t.Context()), commitErr} {
		if err == nil || !strings.Contains(err.Error(), "cannot sign") {
			t.Errorf("got %v", err)
		}
	}
}
