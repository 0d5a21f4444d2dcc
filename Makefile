PYTHON ?= python3
# The public data sets, for `make model`, `make accuracy` and `make bench`.
DATA ?= ../shared/data

BIN := .venv/bin
STACK := infra/stack/stack.sh
INSTALL := $(BIN)/pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt

.PHONY: install demo test test-all test-servers test-extras test-wheel lint schemas model accuracy bench bench-large chaos stack in-stack stack-down

# As the command sets them. Otherwise idle threads spin, and tests that train take five times as long on a busy machine.
test test-all test-servers test-extras: export OPENBLAS_NUM_THREADS = 1
test test-all test-servers test-extras: export OMP_WAIT_POLICY = passive

install: .venv/with-test

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing offermatch[$*] into .venv"
	@$(INSTALL) --editable '.[$*]'
	@touch $@

demo: install
	@$(BIN)/offermatch demo

test: install
	$(BIN)/pytest -q -m 'not servers and not torch and not browser'

test-all: stack .venv/with-torch
	infra/tools.sh
	$(STACK) run $(BIN)/pytest -q

test-servers: stack .venv/with-torch
	infra/tools.sh
	$(STACK) run $(BIN)/pytest -q -m servers

test-extras: install .venv/with-torch
	$(BIN)/pytest -q -m '(torch or browser) and not servers'

test-wheel:
	tests/wheel.sh $(PYTHON)

lint: install .venv/with-lint .venv/with-torch
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: install
	$(BIN)/python -m offermatch.schemas.generate
	$(BIN)/python -m offermatch.streams.watching.reference docs/metrics.md
	$(BIN)/python -m offermatch.cli.reference docs

STREAMS := pricerunner israel-grocery altosight polish-household emag-goods
EXTRA := alaska-cameras sweden-grocery europe-sports wdc-gold-2016 emag-books china-fashion books
PAIRS := amazon-google walmart-amazon wdc-products wdc-computers wdc-cameras wdc-watches wdc-shoes
MODEL ?= services/runtime/shipped_model

model: install .venv/with-torch
	$(BIN)/offermatch train --general --keep-encoder --families knowledge/families --out $(MODEL) \
		$(foreach set,$(STREAMS:%=$(DATA)/streams/%),--offers $(set)/train.offers.jsonl.gz --labels $(set)/train.labels.csv) \
		$(foreach set,$(EXTRA:%=$(DATA)/streams/%),--offers $(set)/train.offers.jsonl.gz --extra-labels $(set)/train.labels.csv) \
		$(foreach set,$(PAIRS:%=$(DATA)/pairs/%),--offers $(set)/offers.jsonl.gz --pairs $(set)/train.pairs.csv.gz)

accuracy: install .venv/with-bench .venv/with-torch
	$(BIN)/python benchmarks/accuracy.py $(DATA) --model $(MODEL) $(ACCURACY)
	$(BIN)/python benchmarks/extraction.py $(DATA)
	$(BIN)/python benchmarks/unseen_families.py

bench: .venv/with-bench .venv/with-torch
	$(foreach name,files api feeds catalogs scale serving,$(BIN)/python benchmarks/$(name).py $(DATA) &&) true
	$(MAKE) stack
	$(STACK) run $(BIN)/python benchmarks/kafka.py $(DATA)

bench-large: stack .venv/with-bench
	$(STACK) run $(BIN)/python benchmarks/million.py $(DATA)
	$(STACK) run $(BIN)/python benchmarks/search.py $(DATA)
	$(BIN)/python benchmarks/memory.py $(DATA)
	$(BIN)/python benchmarks/workbook.py $(DATA)
	$(STACK) run $(BIN)/python benchmarks/large_offers.py

chaos: stack
	cd tests && ../$(STACK) run ../$(BIN)/python -m chaos $(abspath $(DATA)) $(CHAOS)

stack: install
	@$(BIN)/offermatch triton-repository --out build/triton
	@STACK_PYTHON=$${STACK_PYTHON:-$(PYTHON)} STACK_TRITON_MODELS=$(CURDIR)/build/triton $(STACK) up

in-stack: export PATH := $(CURDIR)/$(BIN):$(PATH)
in-stack: export IN_STACK = $(value CMD)
in-stack:
	@$(STACK) run sh -c "$${IN_STACK:?give a command as CMD=...}"

stack-down:
	@$(STACK) down
