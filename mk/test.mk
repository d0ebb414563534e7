# Each of these installs what it needs. PYTEST_FLAGS='-k reload' picks some tests.
#
#   make test             the unit tests, and the tests of the real binary
#   make test-threads     those of them that run threads side by side, for SANITIZE=thread
#   make manual           rewrites the answers that README.md and docs/api.md show, from the real server
#   make test-playground  the playground, in Chromium
#   make test-frameworks  comparisons with PyTorch and Keras, which are a download of several gigabytes

TEST_PACKAGES := libcriterion-dev python3 python3-venv ca-certificates curl openssl

# A test may start many threads or hold much memory, so a large machine runs no more at once than this.
TEST_JOBS ?= auto --maxprocesses 4

# The Python environments serve every BUILD.
VENV ?= build/venv
FRAMEWORKS_VENV ?= build/venv-frameworks
PYTEST = MCDROP=$(abspath $(BUILD)/mcdrop) $(VENV)/bin/python -m pytest $(PYTEST_FLAGS)

define install_requirements
@echo "Installing the Python packages of $< into $(@D)"
@python3 -m venv $(@D)
@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
@touch $@
endef

$(VENV)/installed: tests/requirements.txt | setup-test
	$(install_requirements)

$(VENV)/tools-installed: tests/requirements-tools.txt $(VENV)/installed
	$(install_requirements)

$(FRAMEWORKS_VENV)/installed: tests/frameworks/requirements.txt tests/requirements.txt | setup-test
	$(install_requirements)

# Older releases of Keras 3, each alone in a folder. They run on the environment's TensorFlow.
KERAS_RELEASES := $(addprefix build/keras-releases/,3.3.3 3.6.0 3.10.0)

build/keras-releases/%: | $(FRAMEWORKS_VENV)/installed
	@$(FRAMEWORKS_VENV)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --target $@ keras==$*

.PHONY: python-packages python-tools setup-test test-ready test test-threads manual soak-memory test-playground test-frameworks
python-packages: $(VENV)/installed
python-tools: $(VENV)/tools-installed

setup-test:
	@$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES))

# What every pytest suite starts from: the binary and the Python packages.
test-ready: setup-test
	@$(MAKE) $(PARALLEL) all python-packages

test: test-ready
	@$(MAKE) $(PARALLEL) unit
	$(PYTEST) --numprocesses $(TEST_JOBS) --dist worksteal tests/service tests/python tests/tools

THREAD_TESTS := $(addprefix tests/service/test_,server_*.py api_inputs.py api_predict.py command_inputs.py \
	predict_command.py evaluate_maps.py train.py)

test-threads: test-ready
	$(PYTEST) --numprocesses $(TEST_JOBS) --dist worksteal $(THREAD_TESTS)

manual: test-ready
	MCDROP=$(abspath $(BUILD)/mcdrop) PYTHONPATH=tests $(VENV)/bin/python -m support.manual

soak: soak-memory
soak-memory: test-ready
	SOAK=1 $(PYTEST) --numprocesses $(TEST_JOBS) tests/service/test_out_of_memory.py

test-playground: test-ready python-tools
	@$(call install_packages,chromium)
	$(PYTEST) tests/browser

test-frameworks: VENV = $(FRAMEWORKS_VENV)
test-frameworks: setup-test
	@$(MAKE) $(PARALLEL) all $(FRAMEWORKS_VENV)/installed $(KERAS_RELEASES)
	@$(MAKE) wheel
	$(PYTEST) tests/frameworks
