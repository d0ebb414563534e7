# `make lint` runs all of these.
#
#   make lint-format    clang-format on all C
#   make lint-c         clang-tidy and warnings as errors on all C; only what changed is checked again
#   make lint-python    ruff on all Python, and mypy outside tests/
#   make lint-shell     shellcheck

PROJECT_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard))

.PHONY: lint setup-lint lint-format lint-c lint-objects lint-python lint-shell
lint: lint-format lint-python lint-shell lint-c

setup-lint:
	@$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES) git clang-format clang-tidy shellcheck)

lint-format: setup-lint
	@clang-format --dry-run --Werror $(filter %.c %.h,$(PROJECT_FILES))

lint-c: setup-lint
	@$(MAKE) $(PARALLEL) --keep-going BUILD=$(BUILD)/lint CC=tools/tidy-cc CFLAGS=-O0 WERROR=1 lint-objects

lint-objects: $(CORE_OBJECTS) $(APP_OBJECTS) $(CLI_OBJECTS) $(call objects,$(call sources,tests))

lint-python: setup-lint python-tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy $(filter-out tests/%,$(filter %.py,$(PROJECT_FILES)))

lint-shell: setup-lint
	shellcheck $(shell grep -lsE '^#!/.*\<(ba)?sh$$' $(filter-out %.md,$(PROJECT_FILES)))
