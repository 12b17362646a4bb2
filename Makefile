PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
BENCHMARKS := tree_encoding kermit_network many_classes many_labels reading verdict partial_ratings stories_speed \
	transformer_prediction fine_tuning interfaces $(if $(OUTDOMAIN_DATA),embedding contrastive)
WHOLE_RUNS := extremes scaling workflow sources $(if $(OUTDOMAIN_DATA),new_source rare_class)

.PHONY: graph keys run test lint bench bench-runs test-slow test-installed test-slurm

run: $(READY)
	$(BIN)/outdomain run

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadscope

test-slow: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -m slow --numprocesses auto --maxprocesses 4

test-installed: $(READY)
	$(BIN)/pytest -m installed

test-slurm: $(READY)
	tests/slurm/run.sh

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint --quiet host
	$(BIN)/mypy
	$(BIN)/lint-imports

graph: $(READY)
	$(BIN)/snakemake --rulegraph | dot -Tsvg -Grankdir=LR -Gnodesep=0.15 -Granksep=0.25 >docs/images/rulegraph.svg

keys: $(READY)
	$(BIN)/python docs/list_keys.py >docs/reference/keys.md

bench: $(READY)-bench
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/python benchmarks/$$name.py; done
	$(BIN)/python benchmarks/transformer_prediction.py

bench-runs: $(READY)-bench
	set -e; for name in $(WHOLE_RUNS); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py; done

$(READY)-bench: $(READY)
	$(BIN)/python -m pip install --quiet --constraint envs/requirements.txt --editable '.[bench]'
	touch $@

$(READY): pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "outdomain needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint envs/requirements.txt --editable '.[dev]'
	touch $@
