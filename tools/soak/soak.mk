.PHONY: soak

# Executions on PostgreSQL with three workers, through faults. SIZE=N sets how many.
soak: setup
	@tools/postgres/setup.sh
	@go run ./tools/soak $(if $(SIZE),-size $(SIZE))
