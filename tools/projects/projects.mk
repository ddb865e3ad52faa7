.PHONY: test-projects

# `nightherd fix` with the real agents, on projects that have third-party dependencies.
test-projects: setup
	@tools/projects/setup.sh
	go test -count=1 -timeout 20m -parallel 2 -tags projects ./e2e -run RealProject
