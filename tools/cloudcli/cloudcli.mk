.PHONY: test-cloudcli

# The cloudCli node against the pinned real server.
test-cloudcli: setup
	@tools/cloudcli/setup.sh
	go test -count=1 -timeout 60m -parallel 4 -tags cloudcli ./internal/nodes/cloudcli/live
