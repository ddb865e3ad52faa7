package agent

import (
	"testing"
)

func TestARepositoryThatHoldsTheHomeFolderDoesNotCount(t *testing.T) {
	home := writeTree(t, map[string]string{".git/HEAD": "", "project/.git/HEAD": "", "project/pkg/a": "", "plain/a": ""})
	t.Setenv("HOME", home)
	for dir, want := range map[string]string{"/project/pkg": "/project", "/project": "/project", "/plain": "/plain"} {
		if got := RepositoryRoot(home + dir); got != home+want {
			t.Errorf("the root of %s is %s, want %s", dir, got, want)
		}
	}
}

func TestAWorktreesRepositoryIsMountedOnlyIfItPointsBack(t *testing.T) {
	root := writeTree(t, map[string]string{
		"main/.git/worktrees/a/gitdir": "../../../../linked/.git\n",
		"linked/.git":                  "gitdir: ../main/.git/worktrees/a\n",
		"planted/.git":                 "gitdir: ../main/.git/worktrees/a\n",
	})
	if mounts := worktreeMounts(root+"/linked", false); len(mounts) != 1 || mounts[0].Source != root+"/main/.git" {
		t.Errorf("the worktree has the mounts %+v", mounts)
	}
	if mounts := worktreeMounts(root+"/planted", false); mounts != nil {
		t.Errorf("a planted .git gave the mounts %+v", mounts)
	}
}
