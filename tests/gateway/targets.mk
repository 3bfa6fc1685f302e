.PHONY: test-inspector

# Inspector needs a newer Node than many systems have, so it gets one of its own.
.tools/inspector/installed: tests/gateway/targets.mk | .venv/installed
	$(BIN)/python -P tests/support/fetch_programs.py $(@D)/node "nodejs >=22.19"
	npm install --ignore-scripts --no-audit --no-fund --loglevel=error --prefix $(@D) @modelcontextprotocol/inspector@2.12.0
	@touch $@

test-inspector: install .tools/inspector/installed
	$(BIN)/pytest tests/gateway -m inspector $(ARGS)
