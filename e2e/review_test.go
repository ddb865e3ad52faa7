package e2e

import "testing"

func TestReviewFailsWhereItFindsNoBase(t *testing.T) {
	r := newRepo(t)
	r.fake(":")
	r.sh("git checkout -qb feature; echo 2 > value; git commit -qam Feature; git clone -q --depth 1 file://$PWD ../shallow")
	r.Nightherd("review", "-C", "../shallow", "--fail-on", "low").WantCode(1, "--base", "This clone is shallow")
	r.sh("git branch -m main production")
	r.Nightherd("review").WantCode(1, "cannot tell where the change", "--base")
}
