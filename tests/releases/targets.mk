.PHONY: release-fixture

release-fixture: install
	KEEP_RELEASE=1 $(BIN)/pytest tests/releases -k test_keep_this_version
