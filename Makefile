PYTHON ?= python3
EXTRAS ?= test,lint,dask
BIN := .venv/bin

.PHONY: demo quick test lint benchmarks

demo: .venv/with-nothing
	@$(BIN)/codecrace demo $(if $(LIBRARY),"$${LIBRARY}")

quick: .venv/with-$(EXTRAS)
	$(BIN)/pytest -n auto --dist worksteal -m "not slow"

test: .venv/with-$(EXTRAS)
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/with-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/with-$(EXTRAS)
	$(BIN)/python -m benchmarks $(ARGS)

# One marker file for each set of extras that has been installed.
.venv/with-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".$(if $(filter nothing,$*),,[$*])"
	touch $@
