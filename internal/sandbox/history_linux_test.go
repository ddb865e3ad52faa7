package sandbox

import (
	"os"
	"testing"
)

func TestALinkThatAnEarlierRunPlantedIsNotFollowed(t *testing.T) {
	t.Parallel()
	root := tree(t, map[string]string{"project/inner/file": "inner", "private/file": "private"})
	project := root + "/project"
	if err := os.Symlink("../private", project+"/mine"); err != nil {
		t.Fatal(err)
	}
	through := func(link string) Spec {
		return Spec{Args: sh("cat /in/file"), Mounts: []Mount{{Source: project + "/" + link, Destination: "/in"}}}
	}
	policy := Policy{History: WriteHistory(t.TempDir())}
	runOn(t, newRunner(t, policy), through("mine"))
	runOn(t, newRunner(t, policy), Spec{Args: sh("ln -s ../private planted; ln -s inner harmless"), Mounts: writable(project)})

	later := newRunner(t, policy)
	wantRefusal(t, later, through("planted"), "leads out of a folder that steps can write")
	for link, want := range map[string]string{"mine": "private", "harmless": "inner"} {
		if got := runOn(t, later, through(link)); got.stdout != want {
			t.Errorf("%s: got %v, want %q", link, got, want)
		}
	}
	if got := runOn(t, newRunner(t, Policy{}), through("planted")); got.stdout != "private" {
		t.Errorf("with no history it got %v, so the link proves nothing", got)
	}
}
