.PHONY: test-kubernetes

.tools/kubernetes/installed: tests/kubernetes/targets.mk | .venv/installed
	$(BIN)/python -P tests/support/fetch_programs.py $(@D) \
		"kubernetes-helm 4.*" "kubernetes-server 1.34.*" etcd docker-compose actionlint
	@touch $@

test-kubernetes: install .tools/kubernetes/installed
	$(BIN)/pytest tests/kubernetes -m kubernetes $(ARGS)
