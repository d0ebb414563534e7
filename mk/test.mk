# Each of these installs what it needs. PYTEST_FLAGS='-k reload' picks some tests.
#
#   make test             the unit tests, and the tests of the real binary
#   make test-frameworks  comparisons with PyTorch and Keras, which are a download of several gigabytes

TEST_PACKAGES := libcriterion-dev python3 python3-venv ca-certificates curl openssl

# The Python environments serve every BUILD. Each is made from the requirements file that it depends on.
VENV ?= build/venv
FRAMEWORKS_VENV ?= build/venv-frameworks
PYTEST = MCDROP=$(abspath $(BUILD)/mcdrop) $(VENV)/bin/python -m pytest $(PYTEST_FLAGS)

$(VENV)/installed: tests/requirements.txt
$(FRAMEWORKS_VENV)/installed: tests/frameworks/requirements.txt tests/requirements.txt
%/installed: | setup-test
	@echo "Installing the Python packages of $< into $*"
	@python3 -m venv $*
	@$*/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

.PHONY: setup-test test-ready test test-frameworks
setup-test:
	@$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES))

# What every pytest suite starts from: the binary and the Python packages.
test-ready: setup-test
	@$(MAKE) $(PARALLEL) all $(VENV)/installed

test: test-ready
	@$(MAKE) $(PARALLEL) unit
	$(PYTEST) tests/service

test-frameworks: VENV = $(FRAMEWORKS_VENV)
test-frameworks: setup-test
	@$(MAKE) $(PARALLEL) all $(FRAMEWORKS_VENV)/installed
	$(PYTEST) tests/frameworks
