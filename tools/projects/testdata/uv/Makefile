test:
	uv run python -m unittest discover -s tests
