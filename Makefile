# Every target makes its own virtual environment first.
PYTHON ?= python3
VENV ?= .venv
SEED ?= 12
BIN := $(abspath $(VENV))/bin
FOLDERS := datasets reasoning learning reports
# The pinned versions are those that CI tests on Python 3.11. `make test PINS=` takes the newest.
PINS ?= -c constraints.txt
INSTALL := $(BIN)/python -m pip install --quiet $(PINS)

.PHONY: report picture test test-slow test-uncompiled test-bounds lint types docs wheel-check bench clean

report: $(VENV)/.installed
	$(BIN)/priorly report -o report.html

picture: report $(VENV)/.installed-dev
	$(BIN)/python docs/photograph_report.py

# Each worker starts on its own half of the folders, so they seldom compile the same kernel.
test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 -m slow

test-uncompiled: $(VENV)/.installed-dev
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -q -m quick

# Numba's cache does not tell checked code from unchecked, so this has a cache of its own.
test-bounds: $(VENV)/.installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 NUMBA_CACHE_DIR=$(abspath build/bounds) \
		$(BIN)/pytest -q -m quick -W 'ignore:Cannot cache' $(TESTS)

docs: $(VENV)/.installed-dev
	$(BIN)/python docs/build_site.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

# mypy needs to see the folders under the name that they install as.
types: $(VENV)/.installed-dev
	mkdir -p build/types/priorly
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/types/priorly/$$folder; done
	cd build/types && $(BIN)/mypy --config-file ../../pyproject.toml --strict -p priorly

wheel-check:
	bash .ci/check-wheel $(PYTHON) $(PINS)

# Rewrites benchmarks/results and the headline figures. `make bench ONLY=search` reruns some.
bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/publish.py $(ONLY) --seed $(SEED)

clean:
	rm -rf build dist report.html
	find $(FOLDERS) -name __pycache__ -prune -exec rm -r {} +

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e '.[$*]'
	touch $@
