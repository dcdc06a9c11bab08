PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := pytest -q -n auto --maxprocesses 4 --dist loadfile

# Idle BLAS threads must sleep, not spin, beside other test processes.
test test-oldest: export OPENBLAS_THREAD_TIMEOUT = 16

.PHONY: demo test test-oldest lint bench docs clean

demo: $(VENV)/.base
	$(BIN)/pcatool fit sample_data/penguins.csv -k 2 --scale --label year --out-dir build/demo

test: $(VENV)/.test
	$(BIN)/$(PYTEST)

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-oldest:
	$(PYTHON) -m venv build/oldest
	sed -n '/^dependencies/,/^]/p; /^cluster/p' pyproject.toml | grep -o '[a-z0-9-]*>=[0-9.]*' | sed 's/>=/==/' > build/oldest.txt
	build/oldest/bin/pip install --quiet --constraint build/oldest.txt --editable '.[test]'
	build/oldest/bin/$(PYTEST)

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.run $(ARGS)

docs: $(VENV)/.base
	$(BIN)/python docs/make_reference.py > docs/reference.md

clean:
	rm -rf $(VENV) build dist

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.test-oldest:
	$(PYTHON) -m venv build/oldest
	sed -n '/^dependencies/,/^]/p; /^cluster/p' pyproject.toml | grep -o '[a-z0-9-]*>=[0-9.]*' | sed 's/>=/==/' > build/oldest.txt
	build/oldest/bin/pip install --quiet --constraint build/oldest.txt --editable '.[test]'
	build/oldest/bin/$(PYTEST)

bench: $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
