# Needs Python 3.11 or later, Rust and make. Everything else is installed into .venv.

PYTHON ?= python3
BIN := .venv/bin
export PYO3_PYTHON := $(abspath $(BIN)/python)
export VIRTUAL_ENV := $(abspath .venv)

QUICK := $(patsubst %,tests/verify/test_%.py,pairs scalars solver check_command) tests/test_arrays.py \
	tests/test_opt_command.py tests/test_scalar_folding.py tests/interpreter/test_numbers.py

.PHONY: build demo test test-lowest lint docs package bench fuzz hunt

.venv/tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1' 'maturin>=1.9,<2'
	touch $@

.venv/group-%: .venv/tools
	$(BIN)/pip install --quiet --group $*
	touch $@

build: .venv/tools
	$(BIN)/maturin develop --release --locked
	$(BIN)/python -m compileall -q python

demo: build
	$(BIN)/python examples/demo.py

test: build .venv/group-test
	cargo test --locked --package padfold-core
	$(BIN)/pytest --numprocesses auto

# The quick tests, on the oldest dependencies that pyproject.toml allows.
test-lowest: build .venv/group-test
	$(BIN)/pip install --quiet --upgrade --no-deps --target .venv/lowest $$($(BIN)/python .ci/lowest.py)
	PYTHONPATH=$(abspath .venv/lowest) $(BIN)/pytest --numprocesses auto $(QUICK)

lint: build .venv/group-test .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	cargo fmt --all --check
	cargo fmt --manifest-path rust/fuzz/Cargo.toml --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cargo clippy --locked --manifest-path rust/fuzz/Cargo.toml --target-dir target -- --deny warnings
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest padfold._core

# Fails on a broken link or anchor, and on a page that the navigation lacks.
docs: .venv/group-docs
	PATH=$(abspath $(BIN)):$$PATH NO_MKDOCS_2_WARNING=1 mkdocs build

# Builds the wheel and the sdist, and tries the wheel outside the checkout.
package: .venv/tools
	rm -rf dist
	$(BIN)/maturin build --release --locked --out dist
	$(BIN)/maturin sdist --out dist
	$(BIN)/python .ci/try_install.py dist/*.whl

bench: build .venv/group-bench
	$(BIN)/python benchmarks/run.py $(ARGS)

# Needs `cargo install cargo-fuzz`.
SECONDS ?= 600
fuzz:
	mkdir -p rust/fuzz/corpus/read rust/fuzz/corpus/fold
	cargo fuzz run --fuzz-dir rust/fuzz --sanitizer none --debug-assertions read \
		rust/fuzz/corpus/read tests/syntax tests/rewrites -- -max_total_time=$(SECONDS) -timeout=10
	cargo fuzz run --fuzz-dir rust/fuzz --sanitizer none --debug-assertions fold \
		rust/fuzz/corpus/fold -- -max_total_time=$(SECONDS) -timeout=10

# Looks for wrong results of MLIR's own passes. ARGS are those of tests/hunt.py.
hunt: build .venv/group-test
	$(BIN)/python tests/hunt.py $(ARGS)
