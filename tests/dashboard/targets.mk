.PHONY: test-browser

# It uses the Chromium on PATH, and installs Debian's if there is none.
test-browser: install
	@command -v chromium || command -v chromium-browser || command -v google-chrome || { \
		[ "$$(id -u)" = 0 ] || sudo=sudo; \
		$$sudo apt-get update -qq && $$sudo apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core; }
	$(BIN)/pytest tests/dashboard tests/connector -m browser -k "not split" $(ARGS)
