PYTHON ?= python3
EXTRAS ?= test
# More processes than a small machine has cores, as many tests wait for a timer or another process.
PYTEST = .venv/bin/pytest -n 4 --dist worksteal

.PHONY: demo test test-slow lint

demo: .venv/.installed
	@.venv/bin/baton demo

test: .venv/.installed
	$(PYTEST) -m "not slow"

test-slow: .venv/.installed
	$(PYTEST) -m slow

lint: .venv/.installed
	.venv/bin/pip install --quiet -c constraints.txt -e ".[lint]"
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/.installed: pyproject.toml constraints.txt
	@echo "Installing Baton into .venv, which takes a minute or two." >&2
	@$(PYTHON) -m venv .venv
	@.venv/bin/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[$(EXTRAS)]" >&2
	@touch $@
