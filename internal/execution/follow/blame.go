package follow

// cause says whose a failure in CI is.
type cause int

const (
	// causeUnknown means that nothing points to the pull request, or to anything else. The job may be flaky.
	causeUnknown cause = iota
	causeOurs
	// causeBase means that the base fails in the same way.
	causeBase
	// causeOutage means that the job's machine or network has failed.
	causeOutage
)

// trial is what the check has shown of the pull request on this machine.
type trial struct {
	// fails is set if the check fails with the pull request. breaks is set too if something in it passes without.
	fails, breaks bool
	// files are those that the pull request changes.
	files []string
}

// clues are all that the cause of a failure is told by.
type clues struct {
	here trial
	// isAlsoOnBase is set if the same job fails on the base's tip, with all the errors that it has here.
	isAlsoOnBase bool
	// changedFile is one of the pull request's that an error in the log names, or "".
	changedFile string
	// outage has the words in the log that tell of one, or is "".
	outage         string
	hasFailedTwice bool
}

// cause goes from the strongest clue to the weakest.
func (c clues) cause() cause {
	switch {
	case c.here.breaks:
		return causeOurs
	case c.isAlsoOnBase:
		return causeBase
	case c.here.fails || c.changedFile != "":
		return causeOurs
	case c.outage != "":
		return causeOutage
	case c.hasFailedTwice:
		return causeOurs
	}
	return causeUnknown
}

// finding is a failure with its clues.
type finding struct {
	failure
	clues
}

// excuse completes a sentence that begins with the name of a job whose failure is not ours.
func (f finding) excuse(base string) string {
	const notOurs = "fails, but the check does not fail on nightherd's machine, and "
	switch {
	case f.cause() == causeBase:
		return "also fails on " + base + ", so this pull request does not seem to be the cause."
	case f.cause() == causeOutage:
		return "fails with \"" + f.outage + "\", which points to its machine or its network."
	case f.log.isWhole:
		return notOurs + "no error in its log names a file of this pull request. It may be flaky: run it again."
	}
	return notOurs + "its log cannot be had. It may be flaky: run it again."
}
