PYTHON ?= python3
BIN := .venv/bin
WHOLE := .venv/whole
INSTALL := install --quiet --disable-pip-version-check

# Without cached bytecode, each process that a test starts would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench screenshots

run: .venv/installed
	@$(BIN)/snaketd

# Some tests mostly wait, so there is one more worker than a small machine has cores.
test: .venv/installed-test
	$(BIN)/python -m tests.warm_cache
	$(BIN)/pytest -q -n 3 --dist worksteal

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# The checkers cannot follow screens/ and assets/ into the package, so they get it put together.
	rm -rf $(WHOLE)/snaketd && mkdir -p $(WHOLE)
	cp -Rp snaketd $(WHOLE) && cp -Rp screens assets $(WHOLE)/snaketd
	cd $(WHOLE) && ../bin/mypy --strict --config-file ../../pyproject.toml snaketd
	cd $(WHOLE) && ../bin/lint-imports ../../pyproject.toml

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

screenshots: .venv/installed-plot
	$(BIN)/python -m docs.screenshots

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip $(INSTALL) --editable .
	@touch $@

# Most of what the extras bring is never imported, so its bytecode is left until it is.
.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip $(INSTALL) --no-compile --editable ".[$*]"
	@touch $@ .venv/installed
