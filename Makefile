# Each target sets up what it needs in .venv. Set-up writes to stderr, so stdout is the result.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
AGENTS := build/agents
METADATA := setup.cfg pyproject.toml
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
# A process for each core.
WORKERS ?= auto
IN_PARALLEL := $(BIN)/python -m pytest --numprocesses $(WORKERS) --dist worksteal
# The tests start hundreds of processes, and each would otherwise compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow test-agents lint bench bench-long soak fleet-demo
.NOTPARALLEL:

run: $(VENV)/.installed
	@$(BIN)/ambient brief .

test: $(VENV)/.installed-dev
	$(IN_PARALLEL) -m "not slow"

test-slow: $(VENV)/.installed-dev
	$(IN_PARALLEL) -m slow

# In a network namespace of its own, so that no agent can reach anything but the mock model.
test-agents: $(VENV)/.installed-dev $(AGENTS)/.installed
	unshare --map-root-user --net $(IN_PARALLEL) tests/agents

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples/backups/ambient_backups.py
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.installed-dev
	@$(BIN)/python -m benchmarks

bench-long: $(VENV)/.installed-dev
	@$(BIN)/python -m benchmarks --long

soak: $(VENV)/.installed-dev
	@$(BIN)/python -m benchmarks.soak

fleet-demo: $(VENV)/.installed-dev
	@PATH="$(abspath $(BIN)):$$PATH" examples/fleet_demo.sh

# pip is the last thing that venv puts there, so an interrupted set-up is taken up again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: name one with PYTHON=...")'
	@$(PYTHON) -m venv $(VENV) >&2

$(VENV)/.installed: $(METADATA) | $(BIN)/pip
	@echo "Installing into $(VENV)" >&2
	@$(INSTALL) . >&2
	@touch $@

$(VENV)/.installed-dev: $(METADATA) | $(BIN)/pip
	@echo "Installing into $(VENV), with the development tools" >&2
	@$(INSTALL) '.[dev]' >&2
	@touch $@ $(VENV)/.installed

# Qwen Code needs a newer Node than Debian has.
$(AGENTS)/node/bin/node:
	@micromamba create --yes --quiet --prefix "$(abspath $(AGENTS))/node" --override-channels \
		-c conda-forge nodejs=22 >&2

$(AGENTS)/.installed: tests/agents/package.json | $(AGENTS)/node/bin/node
	@echo "Installing the coding agents into $(AGENTS)" >&2
	@cp $< $(AGENTS)
	@cd $(AGENTS) && PATH="$$PWD/node/bin:$$PATH" \
		npm install --ignore-scripts --no-audit --no-fund --no-package-lock >&2
	@touch $@
