#   make wheel       the Python package with the program and its libraries, in BUILD/dist
#   make test-wheel  installs it in a fresh environment, and uses it, also in a root that has only Python;
#                    and follows the guides that need no framework

.PHONY: wheel test-wheel

# The interpreter only runs pip.
WHEEL_PYTHON ?= $(BUILD)/venv-wheel/bin/python
$(BUILD)/venv-wheel/bin/python:
	python3 -m venv $(BUILD)/venv-wheel

wheel:
	@$(call install_packages,$(BUILD_PACKAGES) python3 python3-venv ca-certificates)
	@$(MAKE) $(PARALLEL) all $(BUILD)/mcdrop-needs $(WHEEL_PYTHON)
	packaging/make-wheel $(VERSION) $(BUILD) $(WHEEL_PYTHON)

test-wheel: test-ready wheel
	$(PYTEST) tests/install/test_wheel.py tests/install/test_short_guides.py
