PYTHON ?= python3
EXPERIMENT ?= book
ARGS ?=
BIN := .venv/bin

.PHONY: run-experiment figures test test-slow lint bench validate

run-experiment: .venv/.installed
	$(BIN)/simstudy run $(if $(filter %.yaml %.yml,$(EXPERIMENT)),,experiment=)$(EXPERIMENT) $(ARGS)

figures: .venv/.installed
	$(BIN)/python -m experiments.book $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

test-slow: .venv/.installed-dev
	$(BIN)/pytest -q -m slow $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python -m experiments.benchmarks $(ARGS)

validate: .venv/.installed
	$(BIN)/python -m experiments.validation $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/.installed
