package discover

import (
	"regexp"
	"slices"
	"strings"
)

func findMake(p project) (Check, bool) {
	// This is the order in which make looks for its file.
	makefile := p.first("GNUmakefile", "makefile", "Makefile")
	if makefile == "" {
		return Check{}, false
	}
	text := p.text(makefile)
	targets := makeTargets(text)
	for _, included := range regexp.MustCompile(`(?m)^-?include +(.*)`).FindAllStringSubmatch(text, -1) {
		for name := range strings.FieldsSeq(included[1]) {
			targets = append(targets, makeTargets(p.text(name))...)
		}
	}
	for _, target := range []string{"test", "check"} {
		if slices.Contains(targets, target) {
			return p.check("make "+target, makefile), true
		}
	}
	return Check{}, false
}

// makeTargets returns the names that stand before the colon of a rule. An assignment with ":=" is no rule.
func makeTargets(makefile string) []string {
	var targets []string
	for _, rule := range regexp.MustCompile(`(?m)^([^\t\n#:=]+)::?(?:[^:=]|$)`).FindAllStringSubmatch(makefile, -1) {
		targets = append(targets, strings.Fields(rule[1])...)
	}
	return targets
}

func findGo(p project) (Check, bool) { return p.check("go test ./...", "go.mod"), p.has("go.mod") }

func findCargo(p project) (Check, bool) {
	line := "cargo test"
	// Where the top of a workspace is a package too, Cargo would test only that one.
	if strings.Contains(p.text("Cargo.toml"), "[workspace]") {
		line += " --workspace"
	}
	return p.check(line, "Cargo.toml"), p.has("Cargo.toml")
}

func findMaven(p project) (Check, bool) {
	if p.has("mvnw") {
		return p.check("./mvnw test", "pom.xml"), p.has("pom.xml")
	}
	return p.check("mvn test", "pom.xml"), p.has("pom.xml")
}

func findGradle(p project) (Check, bool) {
	script := p.first("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
	if script == "" {
		return Check{}, false
	}
	// A build has one wrapper, at its top, which its subprojects use too.
	up := ""
	for _, dir := range withParents(p.dir) {
		if (project{Repository: p.Repository, dir: dir}).has("gradlew") {
			return p.check("./"+up+"gradlew test", script), true
		}
		up += "../"
	}
	return p.check("gradle test", script), true
}

const (
	// CMakeFolder is outside the repository, so that an agent who runs the check adds nothing to its change.
	CMakeFolder = "/tmp/build"
	// CMakeConfigure is how the check of a CMake project begins.
	CMakeConfigure = "cmake -S . -B " + CMakeFolder + " "

	cmakeLine = CMakeConfigure + "&& cmake --build " + CMakeFolder + " && ctest --test-dir " + CMakeFolder + " --output-on-failure"
)

func findCMake(p project) (Check, bool) {
	text := p.text("CMakeLists.txt")
	// The file of a subfolder cannot be built by itself, and has no project().
	isTop := regexp.MustCompile(`(?im)^\s*project\s*\(`).MatchString(text)
	hasTests := regexp.MustCompile(`(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))`).MatchString(text)
	return p.check(cmakeLine, "CMakeLists.txt"), isTop && hasTests
}
