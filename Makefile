PYTHON ?= python3
BIN := .venv/bin
EXTRAS := cluster networks onnx
INSTALL := $(BIN)/uv pip install --quiet --python .venv
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

.PHONY: run quick test check install install-dev pins windows $(EXTRAS)

run: install  ## open the dashboard
	$(BIN)/clinml

SLOW := browser test_docs.py study/test_cluster.py study/test_stress.py methods/test_missingness.py methods/test_gaps.py \
	ui/test_two_tabs.py reporting export

quick: install-dev  ## the faster tests
	$(BIN)/pytest -q -n 2 --dist loadfile $(SLOW:%=--ignore tests/%)

test: install-dev  ## run every test
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

check: install-dev  ## style, types and the import contract
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed  ## only what running needs

install-dev: .venv/installed-dev  ## every extra too, and the tools for tests and checks

$(EXTRAS): install  ## add one extra
	$(INSTALL) --constraints requirements-dev.txt --editable ".[$@]"

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "clinml needs Python 3.11 or later: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==0.14.0

# Most modules of the libraries are never loaded, so only clinml's and those of the first page are compiled ahead.
.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) --requirements requirements.txt --editable .
	$(BIN)/python -m compileall -q clinml
	$(BIN)/python -c 'import streamlit, clinml.ui.shell, sklearn.ensemble'
	touch $@

.venv/installed-dev: pyproject.toml requirements-dev.txt | $(BIN)/uv
	$(INSTALL) --compile-bytecode --requirements requirements-dev.txt --editable .
	$(BIN)/python -m compileall -q clinml
	touch $@ .venv/installed

windows: install  ## dist/ gets an installer and a portable zip; needs micromamba and makensis
	$(BIN)/python -m windows.build dist

pins: | $(BIN)/uv  ## rewrite both lists of pins from pyproject.toml, and check their wheels
	$(COMPILE) --all-extras --group dev --output-file requirements-dev.txt
	$(COMPILE) --constraints requirements-dev.txt --output-file requirements.txt
	.ci/wheels
