PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := pytest -q -n auto --maxprocesses 4 --dist loadfile
OLDEST := build/oldest

.PHONY: demo test test-oldest lint bench docs clean

demo: $(VENV)/.base
	$(BIN)/pcatool fit sample_data/penguins.csv -k 2 --scale --label year --out-dir build/demo

# Idle BLAS threads must sleep, not spin, beside other test processes.
test test-oldest: export OPENBLAS_THREAD_TIMEOUT = 16

test: $(VENV)/.test
	$(BIN)/$(PYTEST)

test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	sed -n '/^dependencies/,/^]/p; /^cluster/p; /^sklearn/p' pyproject.toml | grep -o '[a-z0-9-]*>=[0-9.]*' | sed 's/>=/==/' > $(OLDEST)/pins
	$(OLDEST)/bin/pip install --quiet --constraint $(OLDEST)/pins --editable '.[test]'
	$(OLDEST)/bin/$(PYTEST)

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.bench $(if $(filter sparse jobs,$(ARGS)),build/scanpy)
	$(BIN)/python -m benchmarks.run $(ARGS)

build/scanpy:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet scanpy polars pyarrow

docs: $(VENV)/.base
	$(BIN)/python docs/make_reference.py > docs/reference.md

clean:
	rm -rf $(VENV) build dist

$(VENV)/.base: pyproject.toml setup.py pcatool/io/formats/text/decimal_loop.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
