# Needs only Python 3.11+ and make. `make lint` also needs Node.js.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint generated

run: $(VENV)/installed
	$(BIN)/obagent compile examples/team/policy.yml
	$(BIN)/obagent show examples/team/policy.yml

test: $(VENV)/installed
	$(BIN)/pytest -n auto --dist loadfile -rs

lint: $(VENV)/installed node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy action
	$(BIN)/lint-imports --no-logo
	npm run --silent lint

# Rebuilds the committed files that come from other files.
generated: $(VENV)/installed
	$(BIN)/python -m obagent.plan.schema > schemas/plan.schema.json
	$(BIN)/obagent compile examples/*/policy.yml

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@
