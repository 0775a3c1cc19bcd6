PYTHON ?= python3
BIN := .venv/bin
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

.PHONY: demo test interop systems bundles lint wheels bench docs lock compiled

demo: compiled
	$(BIN)/python examples/demo.py sessions

test: compiled
	$(BIN)/pytest -n 3 --dist worksteal

interop: compiled .interop/installed
	$(BIN)/pytest -n 2 tests/interop

bundles: .venv/installed
	$(BIN)/python bundles/build.py dist

systems: .venv/installed .interop/systems/installed
	$(BIN)/pytest tests/interop/systems/test_names.py
	tests/interop/systems/wine python -m pytest tests/interop/systems/test_system.py tests/store/test_leftovers.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheels: .venv/installed
	UV=$(BIN)/uv .ci/wheels

bench: compiled
	$(BIN)/python -m bench $(ONLY)

docs: .venv/installed
	$(BIN)/python docs/generate.py

lock: .venv/installed
	$(COMPILE) --group dev --generate-hashes -o requirements.lock

# As pip does on installing. Where Python may not write bytecode, every process would compile Oriel again.
compiled: .venv/installed
	$(BIN)/python -m compileall -q oriel tests/support

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.interop/installed: tests/interop/install $(wildcard tests/interop/*.lock tests/interop/package*.json) | .venv/installed
	tests/interop/install
	touch $@

.interop/systems/installed: tests/interop/systems/install requirements.lock | .venv/installed
	tests/interop/systems/install
	touch $@
