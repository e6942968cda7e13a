PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt --editable

.PHONY: book pdf test lint lab bench lock

book: .venv/has-book
	$(BIN)/recsys book

pdf: .venv/has-book .venv/has-pdf
	$(BIN)/recsys book --pdf

test: .venv/has-book .venv/has-dev
	$(BIN)/pytest

lint: .venv/has-book .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lab: .venv/has-book
	$(BIN)/jupyter lab notebooks/01_epsilon_greedy.ipynb --ServerApp.root_dir=.

bench: .venv/has-bench
	$(BIN)/python -m benchmarks

# Moves every version but PyTorch's to the newest that pyproject.toml allows.
lock:
	$(PYTHON) -m venv --clear _build/lock
	_build/lock/bin/pip install $$(grep ^torch== constraints.txt) -e ".[bench,book,cluster,dev,encoder,pdf]"
	_build/lock/bin/pip freeze --all --exclude pip --exclude-editable | sed 's/+.*//' > constraints.txt

# Installs one extra of pyproject.toml, at the locked versions.
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[$*]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
