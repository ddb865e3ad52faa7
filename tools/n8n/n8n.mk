.PHONY: record-n8n check-n8n

# Runs the cases in e2e/testdata/n8n in real n8n, and writes down what it gives.
# ONLY=REGEXP chooses cases by name.
record-n8n: setup
	@n8n=$$(tools/n8n/install.sh) && go run ./tools/n8n -n8n "$$n8n" -only '$(value ONLY)' e2e/testdata/n8n

# The same, but it writes nothing, and fails where n8n now answers otherwise.
check-n8n: setup
	@n8n=$$(tools/n8n/install.sh) && go run ./tools/n8n -n8n "$$n8n" -only '$(value ONLY)' -check e2e/testdata/n8n
