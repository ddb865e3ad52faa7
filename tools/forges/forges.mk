.PHONY: test-forges

# One suite on a real Gitea, and on stand-ins for GitHub and GitLab. GITLAB_OPENAPI may name GitLab's
# doc/api/openapi/openapi_v3.yaml, converted to JSON, to check that stand-in against.
test-forges: setup
	@tools/forges/setup.sh
	go test -count=1 -timeout 30m -vet=off -parallel 4 -tags forges ./e2e/forges -args -gitlab-openapi='$(abspath $(GITLAB_OPENAPI))'
