PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: run test lint bench test-installed test-slurm

run: $(READY)
	$(BIN)/snakemake --cores 8 --resources gpu=1

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

test-installed: $(READY)
	$(BIN)/pytest -m installed

test-slurm: $(READY)
	tests/slurm/run.sh

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	set -e; for script in benchmarks/[!_]*.py; do echo "== $$script"; $(BIN)/python $$script; done

$(READY): pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "outdomain needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint envs/requirements.txt --editable '.[dev]'
	touch $@
