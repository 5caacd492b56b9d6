# Each target sets up what it needs in .venv. Python 3.11 or later and make are enough.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: conformance docs fuzz demo gpt2 test lint bench bench-gpt2 digests grid sweep

demo: .venv/has-demo
	$(BIN)/python examples/demo.py

gpt2: .venv/has-gpt2
	$(BIN)/python examples/gpt2.py $(ARGS)

test: .venv/has-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8

# The math functions on all 2**32 float32 inputs, which takes about half an hour.
sweep: .venv/has-test
	$(BIN)/python -m tests.math.sweep

fuzz: .venv/has-test
	$(BIN)/python -m tests.engine.fuzz $(ARGS)

# SUITE is a clone of data-apis/array-api-tests, with its submodule.
conformance: .venv/has-conformance
	cd "$(or $(SUITE),$(error Name the clone: make conformance SUITE=path/to/array-api-tests))" && \
	ARRAY_API_TESTS_MODULE=xplace XPLACE_DEVICE=$(or $(DEVICE),cpu) "$(abspath $(BIN))/python" -m pytest -q array_api_tests \
	--disable-deadline --xfails-file "$(CURDIR)/tests/namespace/wrong_tests.txt" $(ARGS)

docs: .venv/has-test
	$(BIN)/python docs/generate.py

lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

grid: .venv/has-test
	$(BIN)/python -m pytest -q -n auto tests/grid --full-grid

# After a change that was meant to alter an op's bits. OPS="exp log" takes only theirs again.
digests: .venv/has-test
	$(BIN)/python -m tests.grid.write_digests $(OPS)

bench-gpt2: .venv/has-bench
	$(BIN)/python -m benchmarks.gpt2 $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# With an NVIDIA driver present, the CuPy for its CUDA version comes too.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\(1[23]\).*/,cuda\1/p')

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*$(CUDA)]'
	touch $@
