.PHONY: test-kubernetes

.tools/kubernetes/installed: tests/kubernetes/fetch_tools.py | .venv/installed
	$(BIN)/python $< $(@D)
	@touch $@

test-kubernetes: install .tools/kubernetes/installed
	$(BIN)/pytest tests/kubernetes -m kubernetes $(ARGS)
