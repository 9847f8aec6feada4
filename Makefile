PYTHON ?= python3
VENV ?= .venv
# More requirements for pip, such as PINS="pytest==8.* duckdb==1.4.*".
PINS ?=
DUCKDBS ?= 1.4 1.5 2.0

BIN := $(VENV)/bin
# Its name records the pins, so that a change of pins installs again.
READY := $(VENV)/.ready-$(firstword $(shell echo '$(PINS)' | cksum))
UNTIMED := --invariants-level unit --benchmark-disable
PARALLEL := -n 3 --dist worksteal
PURE := tests/ledger $(patsubst %,tests/adapter/test_%.py,checkers crash_model sql)

.PHONY: bytecode demo quick test test-long lint test-duckdb bench repeatability packages generated

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]' $(PINS:%='%')
	rm -f $(VENV)/.ready-*
	touch $@

# A check starts many processes. Where Python is told to write no bytecode, each would compile anew.
bytecode: $(READY)
	@$(BIN)/python -m compileall -q pytest_storage_invariants examples tests/specimens tests/programs

demo: bytecode  ## Run the checks on the example applications.
	$(BIN)/pytest --invariants $(UNTIMED) -n 2 -v -rfEs examples invariants.yaml

quick: $(READY)  ## Test the parts that start no check and no pytest run.
	$(BIN)/pytest -q -n 2 $(PURE)

# Hundreds of the tests start pytest. They load its plugins from the bytecode that this run writes.
test: bytecode  ## Run the tests that are not marked `long`, and gate on invariants.yaml.
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --invariants-check $(UNTIMED) $(PARALLEL) -rfEs -m 'not long'

test-long: bytecode  ## Run the tests that are marked `long`.
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest $(PARALLEL) -rfEs -m long

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

test-duckdb: bytecode  ## Run the DuckDB checks and facts on each of DUCKDBS.
	set -e; for version in $(DUCKDBS); do \
	  $(BIN)/python -m pip install --quiet --disable-pip-version-check --upgrade --no-deps \
	    --target $(VENV)/duckdb-$$version "duckdb==$$version.*"; \
	  export PYTHONPATH=$(abspath $(VENV))/duckdb-$$version; \
	  $(BIN)/python -c 'import duckdb; print("DuckDB", duckdb.__version__)'; \
	  $(BIN)/pytest --invariants $(UNTIMED) $(PARALLEL) -k 'duckdb or [pipeline' \
	    invariants.yaml tests/adapter tests/examples; \
	done

bench: $(READY)  ## Judge the budgets, then measure the product's own costs.
	$(BIN)/pytest --invariants --invariants-level bench -k test_commit_latency
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --upgrade \
	  --target $(VENV)/peer pytest-verifies
	$(BIN)/python -m benchmarks.harness
	$(BIN)/python -m benchmarks.applications
	$(BIN)/python -m benchmarks.no_adapter
	PYTHONPATH=$(abspath $(VENV))/peer $(BIN)/python -m benchmarks.ledger

repeatability: bytecode  ## Show that verdicts do not vary. It takes about four hours on two cores.
	$(BIN)/python -m benchmarks.repeatability incidents checks recipes programs interpreters shortcuts sources

packages: $(READY)  ## Download published packages, and try them with their own tests.
	$(BIN)/python -m benchmarks.packages
	$(BIN)/python -m benchmarks.packages_confirm

generated: $(READY)  ## Rewrite the files that are derived from the code.
	REWRITE_PRINTED=1 $(BIN)/pytest -q -n 2 tests/suite/test_examples.py -k bad
	$(BIN)/python docs/generate.py
	$(BIN)/pytest --invariants $(UNTIMED) -n 2 -k 'invariants.yaml or test_progress_page'
