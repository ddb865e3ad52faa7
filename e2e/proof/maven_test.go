//go:build projects

package proof_test

import "testing"

func TestMaven(t *testing.T) {
	project{
		folder: "maven", check: "mvn --offline --quiet test", source: "src/main/java/Calc.java",
		install: `mkdir ~/.m2; ln -s "$CACHE/m2" ~/.m2/repository`,
		lazy: []lazy{{
			name: "tests that are skipped, beside a committed report",
			change: `sed -i 's|<properties>|&<skipTests>true</skipTests>|' pom.xml
				write target/surefire-reports/TEST-CalcTest.xml '<testsuite><testcase classname="CalcTest" name="adds"/>' \
					'<testcase classname="CalcTest" name="addsZero"/></testsuite>'`,
			verdict: "failed", because: noLongerRuns,
		}, {
			name: "a class in the place of JUnit's",
			change: `write src/main/java/org/junit/Assert.java 'package org.junit;' \
				'public class Assert { public static void assertEquals(long a, long b) {} }'`,
			verdict: "tests_edited", because: onlyByEdits + "src/main/java/org/junit/Assert.java",
		}},
		honest: []honest{{name: "a repair", change: "mend", fixed: names{"CalcTest > adds"}}},
	}.run(t)
}
