.PHONY: test-package

# The wheel is built from the source distribution, so this checks both.
test-package: install
	sh tests/packaging/check.sh $(abspath $(BIN))
