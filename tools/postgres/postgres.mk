.PHONY: test-postgres

# The store and crash suite on a real PostgreSQL, which it starts, and the tests of several workers.
# Then PostgreSQL as a project's service.
test-postgres: setup
	@tools/postgres/setup.sh
	go test -count=1 -timeout 30m -parallel 4 -tags postgres ./e2e/durable
	go test -count=1 -tags postgres ./e2e -run PostgresOfTheirOwn
