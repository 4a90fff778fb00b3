# Needs only Python 3.11+ and make. `make lint` also needs Node.js.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-quick lint bench generated pins

run: $(VENV)/installed
	$(BIN)/obagent compile examples/team/policy.yml
	$(BIN)/obagent show examples/team/policy.yml

test: $(VENV)/installed
	$(BIN)/pytest -n auto --dist loadfile -rs

# Leaves out what starts a host, a browser or pip: tests/conftest.py marks that as slow.
test-quick: $(VENV)/installed
	$(BIN)/pytest -n auto --dist loadfile -q -m 'not slow'

lint: $(VENV)/installed node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy action
	$(BIN)/lint-imports --no-logo
	npm run --silent lint

# Every speed target in one run, from a wheel. Each script says which peers it needs on PATH.
bench:
	$(PYTHON) -m venv --clear build/bench
	build/bench/bin/pip install --quiet '.[dsh]' pytest
	set -e; for each in peers.py 'review.py --rules 1 100 1000' 'hook.py --rounds 5' \
	  'plugin.py --starts 41' opencode.py sandbox.py host.py audit.py; \
	  do build/bench/bin/python benchmarks/$$each; done

# Rebuilds the committed files that come from other files.
generated: $(VENV)/installed
	$(BIN)/python -m obagent.plan.schema > schemas/plan.schema.json
	$(BIN)/obagent compile examples/*/policy.yml

# Moves the versions that the GitHub Action installs to the latest.
pins:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet --upgrade setuptools .
	{ echo '# What the Action installs. `make pins` rewrites this.'; \
	  build/pins/bin/pip freeze --all --exclude pip --exclude obagent; } > action/constraints.txt

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@
