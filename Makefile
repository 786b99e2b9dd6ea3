PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint broker soak

demo: .venv/installed
	$(BIN)/stream-al demo $(ARGS)

quick: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m quick $(ARGS)

test: .venv/installed-test
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-test node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	npm run --silent lint

broker: .venv/installed
	$(BIN)/python -m scripts.broker $(ARGS)

soak: .venv/installed-test
	$(BIN)/pytest -m soak tests/kafka $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "stream-al needs Python 3.11 or later: try make PYTHON=python3.12")'
	@echo "Installing stream-al into .venv; the first time takes a minute."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-test: .venv/installed
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	@touch $@

node_modules/.package-lock.json: package.json package-lock.json
	@command -v npm >/dev/null || { echo "make lint needs Node.js 18.18 or later, with npm" >&2; exit 2; }
	@npm ci --ignore-scripts --no-audit --no-fund --loglevel error
