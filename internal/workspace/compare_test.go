package workspace

import (
	"strings"
	"testing"
)

func TestTheBaseOfAComparisonIsFoundOrRefused(t *testing.T) {
	t.Parallel()
	const feature = "git tag start; git checkout -qb feature; echo 2 > value" + commitAll
	const renamed = feature + "git branch -m main live; "
	const edit = "; echo 3 > value"
	clone := func(options string) string {
		return "mv ../project ../origin; git clone -q " + options + " file://$(cd ../origin; pwd -P) ../project; cd ../project"
	}
	// want is the name of the base, or else part of the error.
	for name, tt := range map[string]struct{ setUp, with, want string }{
		"main":                        {feature, autoBase, "start"},
		"trunk":                       {feature + "git branch -m main trunk", autoBase, "start"},
		"the configured name":         {renamed + "git config init.defaultBranch live", autoBase, "start"},
		"the remote's default":        {renamed + "git checkout -q live;" + clone("-b feature"), autoBase, "start"},
		"a clone made on a feature":   {feature + clone(""), autoBase, "start"},
		"on main":                     {"", autoBase, "HEAD"},
		"on the only branch":          {"git branch -m live" + edit, autoBase, "HEAD"},
		"edits on main, shallow":      {clone("--depth 1") + edit, autoBase, "HEAD"},
		"a branch of the remote":      {feature + clone(""), "main", "start"},
		"an unknown name":             {renamed, autoBase, "--base"},
		"an unknown name, with edits": {renamed + ":" + edit, autoBase, "--base"},
		"nothing on the only branch":  {"git branch -m live", autoBase, "--base"},
		"one branch":                  {feature + clone("--single-branch --no-tags"), autoBase, "--base"},
		"shallow":                     {feature + clone("--depth 1"), autoBase, "is shallow"},
		"shallow, with edits":         {feature + clone("--depth 1") + edit, autoBase, "is shallow"},
		"shallow, on main":            {clone("--depth 1"), autoBase, "is shallow"},
		"shallow, with every branch":  {feature + clone("--depth 1 --no-single-branch"), "origin/main", "is shallow"},
		"no common history":           {"git checkout -q --orphan other; git commit -qm Other", autoBase, "--base"},
		"a name that is not there":    {feature, "mian", `no commit "mian"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := newRepository(t, tt.setUp)
			s, err := newSource(t, Options{Repository: dir, Uncommitted: true, ReadOnly: true})
			if err != nil {
				t.Fatal(err)
			}
			err = s.findComparedCommit(t.Context(), tt.with)
			if tt.want == "start" || tt.want == "HEAD" {
				wantOutput(t, dir, "git rev-parse "+tt.want, s.ComparedWith)
				return
			}
			if err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %v, want an error with %q", err, tt.want)
			}
		})
	}
}

func TestAPullRequestIsComparedWithItsTarget(t *testing.T) {
	t.Setenv("GITHUB_BASE_REF", "release")
	dir := newRepository(t, "git checkout -q --detach; echo 2 > value"+commitAll+
		"git update-ref refs/remotes/origin/release HEAD; echo 3 > value"+commitAll)
	w := newWorkspace(t, Options{Repository: dir})
	if err := w.findComparedCommit(t.Context(), autoBase); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, dir, "git rev-parse HEAD~", w.ComparedWith)
}

func TestAComparisonShowsFilteredFilesAsTheUserHasThem(t *testing.T) {
	t.Parallel()
	dir := newRepository(t, withCipher+"echo same > kept/same"+commitAll+"echo more >> kept/conf; echo new > kept/new")
	w := newWorkspace(t, Options{Repository: dir, Uncommitted: true, ReadOnly: true})
	w.ComparedWith = w.Head
	comparison, err := w.Comparison(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	wantList(t, "the files", comparison.Files, "{kept/conf kept/conf modified 1 0} {kept/new  added 1 0}")
	inWorkspace := w.repository().git().lookup(t.Context(), "diff", comparison.WorkingCommit, w.WorkingBase)
	if !strings.Contains(comparison.Diff, " import settings\n+more\n") || inWorkspace+"\n" != comparison.Diff {
		t.Errorf("the diff is:\n%s\nand in the workspace:\n%s", comparison.Diff, inWorkspace)
	}
}
