# The benchmark, which builds or downloads its models, and several gigabytes of Python packages.
#
#   make bench        times mcdrop and its peers, and writes build/bench.json; see BENCH_FLAGS=--help
#   make bench-page   rewrites the tables and the charts of docs/performance.md from that file
#   make bench-train  times an epoch of `mcdrop train` against Keras, on the MNIST files of ../shared
#
# BENCH_PYTHON names an interpreter that already has tf-keras and tests/bench/requirements.txt.

BENCH_VENV ?= build/venv-bench
BENCH_PYTHON ?= $(BENCH_VENV)/bin/python
BENCH_PACKAGES := $(if $(filter $(BENCH_VENV)/%,$(BENCH_PYTHON)),$(BENCH_VENV)/installed)
BENCH_RUN = MCDROP=$(abspath $(BUILD)/mcdrop) PYTHONPATH=tests:python $(BENCH_PYTHON)

# tf-keras asks for `tensorflow`, which would overwrite the files of tensorflow-cpu.
$(BENCH_VENV)/installed: tests/bench/requirements.txt tests/frameworks/requirements.txt tests/requirements.txt \
		| setup-test
	$(install_requirements)
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps tf-keras==2.22.0

$(BUILD)/bench/engine: $(call objects,tests/bench/engine.c) $(BUILD)/libmcdrop.a
	@mkdir -p $(@D)
	$(LINK) $(MC_LDLIBS)

.PHONY: bench bench-ready bench-page bench-train
bench-ready:
	@$(call install_packages,$(BUILD_PACKAGES) wrk)
	@$(MAKE) $(PARALLEL) all $(BUILD)/bench/engine $(BENCH_PACKAGES)

bench: bench-ready
	$(BENCH_RUN) -m bench $(BENCH_FLAGS)

bench-page: $(BENCH_PACKAGES)
	$(BENCH_RUN) -m bench.page

bench-train: bench-ready
	$(BENCH_RUN) -m bench.train_vs_keras
