# `make lint` runs all of these but the last.
#
#   make lint-format    clang-format on all C
#   make lint-c         clang-tidy and warnings as errors on all C; only what changed is checked again
#   make lint-python    ruff on all Python, and mypy outside tests/
#   make lint-shell     shellcheck
#   make lint-includes  includes point one way, between folders and between subfolders
#   make lint-oldest    the build needs nothing newer than Ubuntu 22.04's GCC 11 and jansson 2.13

PROJECT_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard))

.PHONY: lint setup-lint lint-format lint-c lint-objects lint-python lint-shell lint-includes lint-oldest
lint: lint-format lint-includes lint-python lint-shell lint-c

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

lint-includes: setup-lint
	python3 tools/check_includes.py

# Ubuntu 22.04 has Debian 12's libmicrohttpd. These are the functions that jansson gained after 2.13.
NEWER_JANSSON := json_object_(getn|setn|deln|iter_key_len)|json_[gs]et_alloc_funcs2
OLDEST_PROGRAMS := $(BUILD)/oldest/mcdrop $(BUILD)/oldest/unit-tests

lint-oldest:
	@$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES) gcc-11)
	@$(MAKE) $(PARALLEL) BUILD=$(BUILD)/oldest CC=gcc-11 CFLAGS='-O0 -DMC_ROLLED' WERROR=1 $(OLDEST_PROGRAMS)
	nm --undefined-only $(OLDEST_PROGRAMS) >$(BUILD)/oldest/imports
	! grep -E '$(NEWER_JANSSON)' $(BUILD)/oldest/imports

lint-shell: setup-lint
	shellcheck $(shell grep -lsE '^#!/.*\<(ba)?sh$$' $(filter-out %.md,$(PROJECT_FILES)))
