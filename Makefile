# Each target makes its own environment, so a fresh machine needs only Python 3.11+ and make.
PYTHON ?= $(shell command -v python3.11 || command -v python3)

.PHONY: schemas demo demo-export test lint

demo: .venv-demo/installed
	.venv-demo/bin/faultlore demo

# Rewrites the committed example. It carries no key, so a gateway started on it obeys nobody.
demo-export: .venv-demo/installed
	rm -rf build/rig
	.venv-demo/bin/faultlore demo --files build/rig
	.venv-demo/bin/faultlore train build/rig/plant.toml --no-key --out exports/demo-rig

test: .venv/installed
	.venv/bin/pytest -n 2 $(PYTEST_ARGS)

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

schemas: .venv/installed
	.venv/bin/python -m faultlore_schemas.json_schemas schemas/json

.venv-demo/installed: EXTRA = train
.venv/installed: EXTRA = dev
.venv-demo/installed .venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable ".[$(EXTRA)]"
	touch $@
