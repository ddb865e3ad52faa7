.PHONY: test-forges

# One suite on a real Gitea, and on stand-ins for GitHub and GitLab.
test-forges: setup
	@tools/forges/setup.sh
	go test -count=1 -timeout 30m -vet=off -parallel 4 -tags forges ./e2e/forges
