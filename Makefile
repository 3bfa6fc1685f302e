PYTHON ?= python3
BIN := .venv/bin
STUBS := gateway/recalld_gateway/catalogue.json

.PHONY: install demo test lint breaking format reference lock

install: $(STUBS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "recalld needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.lock --editable .
	@touch $@

$(STUBS): .venv/installed $(wildcard protos/recalld/v1/*.proto) protos/generate.py gateway/recalld_gateway/catalogue.py
	$(BIN)/python protos/generate.py

demo: install
	$(BIN)/recalld up
	$(BIN)/recalld remember "The staging database listens on port 6433."
	$(BIN)/recalld recall "how do I reach staging?"

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/buf lint protos/recalld/descriptors.binpb --config protos/buf.yaml --path recalld

# Fails if the protos would break a client of the revision AGAINST.
AGAINST ?= origin/main
breaking: install
	rm -rf .tools/against && mkdir -p .tools/against
	git archive $(AGAINST) protos services gateway | tar -x -C .tools/against
	$(BIN)/python .tools/against/protos/generate.py
	$(BIN)/buf breaking protos/recalld/descriptors.binpb --config protos/buf.yaml --path recalld \
		--against .tools/against/protos/recalld/descriptors.binpb

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

reference: install
	REWRITE_REFERENCE=1 $(BIN)/pytest --quiet tests/gateway/test_catalogue.py

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock

# Targets that need more than Python: a browser, an agent client, a Kubernetes API server.
include $(wildcard tests/*/targets.mk)
