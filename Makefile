PYTHON ?= python3
PORT ?= 8000
JOBS ?= 2
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test check requirements

demo: .venv/.product
	$(BIN)/ews demo --port $(PORT)

test: .venv/.test
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadfile $(ARGS)

check: export EWS_DATA_DIR := .data
check: .venv/.check
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --cache-dir .imports_cache
	$(BIN)/ews makemigrations --check --dry-run

requirements: .venv/.check
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 pyproject.toml \
		--output-file requirements.txt --custom-compile-command "make requirements"

.venv/.product: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name it: make PYTHON=python3.11")'
	@echo "Installing into .venv. The first time, this takes a minute or two."
	$(PYTHON) -m venv .venv
	$(PIP) --requirement requirements.txt --editable .
	@touch $@

.venv/.test: .venv/.product
	$(PIP) --constraint requirements.txt --editable '.[test]'
	@touch $@

.venv/.check: .venv/.product
	$(PIP) --constraint requirements.txt --editable '.[check]'
	@touch $@
