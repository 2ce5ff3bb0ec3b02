# Sets up .venv and calls csifpga. For example: make synth MODEL=csinet OUT=build/csinet ARGS="--multipliers 1024"
PYTHON ?= python3
MODEL ?= hs-pinnnet
OUT ?= build

BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: synth pnr paper install test lint bench

synth: $(INSTALLED)
	@$(BIN)/csifpga synth "$(MODEL)" --out "$(OUT)" $(ARGS)
	@echo
	@$(BIN)/csifpga compare --simulate --out "$(OUT)/compare"

pnr: $(INSTALLED)
	@$(BIN)/csifpga pnr "$(MODEL)" --out "$(OUT)/pnr" $(ARGS)

paper: $(INSTALLED)
	@$(BIN)/csifpga paper --out "$(OUT)/paper" $(ARGS)

install: $(INSTALLED)

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	@$(BIN)/python -m benchmarks $(ARGS)

$(INSTALLED): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.txt --editable ".[dev]"
	@touch $@
