# Each target makes its own environment, so a fresh machine needs only Python 3.11+ and make.
PYTHON ?= $(shell command -v python3.11 || command -v python3)

.PHONY: demo test lint

demo: .venv-demo/installed
	.venv-demo/bin/faultlore demo

test: .venv/installed
	.venv/bin/pytest -n 2 $(PYTEST_ARGS)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv-demo/installed: EXTRA = train
.venv/installed: EXTRA = dev
.venv-demo/installed .venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable ".[$(EXTRA)]"
	touch $@
