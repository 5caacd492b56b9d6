# Each target sets up what it needs in .venv. Python 3.11 or later and make are enough.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-demo
	$(BIN)/python examples/demo.py

test: .venv/has-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

# With an NVIDIA driver present, the CuPy for its CUDA version comes too.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\(1[23]\).*/,cuda\1/p')

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*$(CUDA)]'
	touch $@
