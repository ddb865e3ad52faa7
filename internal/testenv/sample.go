package testenv

// The project in examples/sample has two faults, and a failing test for each. These shell lines mend one each.
const (
	SampleJoinPunctuation = `sed -i 's,]/g,]+/g,' slug.js`
	SampleTrimHyphens     = `sed -i '$s,;$,.replace(/^-|-$/g\, "");,' slug.js`
)
