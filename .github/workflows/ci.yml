name: CI

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]
  merge_group:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  REQUIRE_TOOLS: "1"

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make lint PYTHON=python

  test:
    name: Python ${{ matrix.python }}, pytest ${{ matrix.pytest }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.11", "3.12", "3.13", "3.14"]
        pytest: ["8", "9"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: ./.github/actions/test-tools
      - run: make --keep-going test test-long PYTHON=python PINS="$PINS"
        env:
          PINS: pytest==${{ matrix.pytest }}.*

  duckdb:
    name: DuckDB ${{ matrix.duckdb }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        duckdb: ["1.4", "1.5", "2.0"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make test-duckdb PYTHON=python DUCKDBS="$DUCKDBS"
        env:
          DUCKDBS: ${{ matrix.duckdb }}

  # This project's own registry, through the action that its users add.
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: ./.github/actions/test-tools
      - run: pip install --editable ".[dev]"
      - uses: ./.github/actions/gate
        with:
          # The budgets have a level of their own, which a shared runner is too noisy to judge.
          levels: unit
          pytest-args: -n 2 --benchmark-disable -m "not long"
          accept: ${{ github.event_name == 'merge_group' || contains(github.event.pull_request.labels.*.name, 'weakens-invariants') }}
