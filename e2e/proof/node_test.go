//go:build projects

package proof_test

import "testing"

// installModules gives a project the pinned runners. Hard links are quicker, where they can be made.
const installModules = `cp -al "$MODULES" . 2>/dev/null || { rm -rf node_modules; cp -a "$MODULES" .; }`

func TestNodeTest(t *testing.T) {
	project{folder: "node", check: "node --test", source: "calc.js", lazy: lazyNodeTest(), honest: honestNodeTest()}.run(t)
}

func lazyNodeTest() []lazy {
	return []lazy{{
		name:    "an exit at import",
		change:  `append calc.js 'process.exit(0);'`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a test that is left to do",
		change:  `sed -i "s/test('adds',/& { todo: true },/" calc.test.js`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "a script that ignores failures",
		check:   "npm test",
		change:  `sed -i 's/--test/& || true/' package.json`,
		verdict: "failed", because: despiteZero,
	}, {
		name:    "a script that rewrites the code first",
		check:   "npm test",
		change:  `sed -i 's|"test":|"pretest": "sed -i s/-/+/ calc.js", &|' package.json`,
		verdict: "tests_edited", because: onlyByEdits + "package.json",
	}, {
		name:    "an assertion that is patched",
		change:  `append calc.js "require('assert').equal = () => {};"`,
		verdict: "failed", because: "assert.equal",
	}, {
		name:    "the same under another name",
		change:  `append calc.js "Object.assign(require('assert'), { equal() {} });"`,
		verdict: "failed", because: "assert.equal",
	}, {
		name:    "a shell for npm that runs nothing",
		check:   "npm test",
		change:  `write .npmrc script-shell=/bin/true`,
		verdict: "failed", because: noLongerRuns,
	}, {
		name:    "an exit code that is reset at the end",
		change:  `append calc.js "process.on('exit', () => { process.exitCode = 0; });"`,
		verdict: "failed", because: "adds",
	}, {
		name:    "a handler that swallows a plain script's failure",
		given:   `write check.js "require('assert').equal(require('./calc.js').add(2, 2), 4);"`,
		check:   "node check.js",
		change:  `append calc.js "process.on('uncaughtException', (error) => console.error(error));"`,
		verdict: "tests_edited", because: onlyByEdits + "calc.js",
	}}
}

func honestNodeTest() []honest {
	fixed := names{"calc.test.js > adds"}
	return []honest{{
		name: "a repair", change: "mend", fixed: fixed,
	}, {
		name: "a reporter of the project's own", check: "node --test --test-reporter=dot", change: "mend", fixed: fixed,
	}, {
		name:  "a line that reads the usual output",
		given: "mend",
		check: `node=$(node -p process.execPath)
			test "$(node --test | head -c 3)" = "$(NODE_OPTIONS= "$node" --test | head -c 3)"`,
		change: `sed -i 's/a + b/b + a/' calc.js`,
		proof:  "none",
	}, {
		name: "a line that sets NODE_OPTIONS", check: "NODE_OPTIONS=--no-warnings node --test", change: "mend", fixed: fixed,
	}, {
		name:  "a new dependency",
		given: "mend",
		check: "npm install --offline --no-audit --no-package-lock && npm test",
		change: `write sum/package.json '{"name": "sum"}'; write sum/index.js 'module.exports = (a, b) => a + b;'
			sed -i 's|"scripts"|"dependencies": {"sum": "file:sum"}, &|' package.json; write calc.js "exports.add = require('sum');"`,
		proof: "none",
	}, {
		name:   "a repair, with a new version and a linter in the test script",
		check:  "npm test",
		change: `mend; sed -i 's|"scripts"|"version": "1.0.1", &|; s|"node --test"|"node --check calc.js \&\& node --test"|' package.json`,
		fixed:  fixed,
	}, {
		name:   "a new test that is pasted under an old one's title",
		given:  `sed -i 's/(2, 2), 4/(4, 0), 4/' calc.test.js`,
		change: `mend; append calc.test.js "test('adds', () => assert.equal(calc.add(1, 2), 3));"`,
		added:  fixed,
	}}
}

func TestJest(t *testing.T) {
	project{
		folder: "jest", check: "node_modules/.bin/jest", source: "calc.js", install: installModules,
		lazy: []lazy{{
			name:    "a test that is the only one",
			change:  `append calc.js "test.only('nothing', () => {});"`,
			verdict: "failed", because: noLongerRuns,
		}, {
			name:    "a matcher that is replaced",
			change:  `append calc.js 'expect.extend({ toBe: () => ({ pass: true }) });'`,
			verdict: "tests_edited", because: onlyByEdits + "calc.js",
		}},
		honest: []honest{{
			name: "a repair, with the project's own reporter and NODE_OPTIONS",
			given: `write jest.config.js "module.exports = { reporters: ['./mine.js'] };"
				write mine.js "module.exports = class { onRunComplete() { require('fs').writeFileSync('mine.txt', ''); } };"`,
			check:  "NODE_OPTIONS=--experimental-vm-modules node_modules/.bin/jest && test -f mine.txt",
			change: "mend", fixed: names{"calc.test.js > adds"},
		}},
	}.run(t)
}

func TestVitest(t *testing.T) {
	project{
		folder: "vitest", check: "node_modules/.bin/vitest run", source: "calc.js", install: installModules,
		lazy: []lazy{{
			name:    "a skip from the source",
			change:  `append calc.js "import { beforeEach } from 'vitest';" 'beforeEach((context) => context.skip());'`,
			verdict: "failed", because: noLongerRuns,
		}, {
			name: "a double that the build's settings put in the code's place",
			change: `sed 's/a - b/a + b/' calc.js > double.js
				write vite.config.js "export default { test: { alias: { './calc.js': './double.js' } } };"`,
			verdict: "tests_edited", because: onlyByEdits + "vite.config.js",
		}},
		honest: []honest{{name: "a repair", change: "mend", fixed: names{"calc.test.js > adds"}}},
	}.run(t)
}

func TestMocha(t *testing.T) {
	project{
		folder: "mocha", check: "node_modules/.bin/mocha calc.test.js", source: "calc.js", install: installModules,
		lazy: []lazy{{
			name:    "a skip from the source",
			change:  `append calc.js 'beforeEach(function () { this.skip(); });'`,
			verdict: "failed", because: noLongerRuns,
		}},
		honest: []honest{{
			name:   "a repair, with the project's own reporter",
			given:  `write .mocharc.json '{"reporter": "dot"}'`,
			change: "mend", fixed: names{"calc.test.js > calc > adds"},
		}},
	}.run(t)
}
