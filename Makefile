PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# The figures in docs/performance.md are for this treebank; without it the built-in one is timed.
TREEBANK ?= $(wildcard ../shared/data/masc/test)

.PHONY: demo test lint bench constraints

demo: .venv/.installed
	@$(BIN)/python scripts/demo.py

# With one thread each, the two test processes do not compete for cores.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench BENCH="--json --parts base small"
bench: .venv/.installed-bench
	@$(BIN)/python benchmarks/bench.py $(TREEBANK) $(BENCH)

# Fixes the versions that are installed now; run it once they pass `make test`.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[explore]"
	touch $@

.venv/.installed-test: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[test]"
	touch $@

.venv/.installed-bench: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[test,bench]"
	touch $@
