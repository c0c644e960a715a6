PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test check install pins

run: install  ## open the dashboard
	$(BIN)/clinml

test: install  ## run every test
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

check: install  ## style, types and the import contract
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "clinml needs Python 3.11 or later: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==0.14.0
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --requirements requirements.txt --editable .
	touch $@

pins:  ## rewrite requirements.txt from pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra cluster --extra onnx --group dev pyproject.toml --output-file requirements.txt
