# The real agent clients, against a scripted model. Their native programs come in platform packages, so no
# install script is needed.
CLAUDE_CODE_VERSION := 2.1.358
OMP_VERSION := 18.2.3
BUN_VERSION := 1.5.0
NPM_INSTALL := npm install --ignore-scripts --no-audit --no-fund --loglevel=error

.PHONY: test-claude-code test-omp

.tools/claude-code/$(CLAUDE_CODE_VERSION):
	$(NPM_INSTALL) --prefix $(@D) @anthropic-ai/claude-code@$(CLAUDE_CODE_VERSION)
	@touch $@

.tools/omp/$(OMP_VERSION):
	$(NPM_INSTALL) --prefix $(@D) bun@$(BUN_VERSION) @oh-my-pi/pi-coding-agent@$(OMP_VERSION)
	@touch $@

test-claude-code: install .tools/claude-code/$(CLAUDE_CODE_VERSION)
	$(BIN)/pytest tests/clients -m claude_code $(ARGS)

test-omp: install .tools/omp/$(OMP_VERSION)
	$(BIN)/pytest tests/clients -m omp $(ARGS)
