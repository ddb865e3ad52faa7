.PHONY: test-projects

# `nightherd fix` on a project of each ecosystem, with third-party dependencies.
test-projects: setup-runners
	@tools/projects/setup.sh
	@tools/projects/managers.sh
	go test -count=1 -timeout 20m -vet=off -parallel 2 -tags projects ./e2e -run RealProject
