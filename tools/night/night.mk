.PHONY: test-night demo-night

# Whole nights with the real agents: 20 tasks with a crash in the middle, the end of a night, and a night on a server.
test-night: setup
	go test -count=1 -timeout 20m -parallel 4 -tags night ./e2e -run WholeNight

# The README's night.
demo-night: setup
	@go run ./tools/demo night
