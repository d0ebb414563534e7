# Fuzzes each tests/fuzz/NAME.c with libFuzzer, ASan and UBSan, in a build of its own.
#
#   make fuzz                       every target, for FUZZ_SECONDS each
#   make fuzz-short                 every target, for a few seconds
#   make fuzz-NAME FUZZ_SECONDS=60  one target
#
# A target starts from the files in tests/fuzz/seeds/NAME/ and the folders in FUZZ_SEEDS_NAME, and uses
# tests/fuzz/NAME.dict if there is one. Its corpus and findings are kept in $(FUZZ_BUILD)/runs/NAME/.

FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
FUZZ_OPTIMISATION ?= -O1 -g
FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_RUNS := $(addprefix fuzz-,$(FUZZ_NAMES))
FUZZ_MAKE = $(MAKE) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=address,undefined \
	CFLAGS='$(FUZZ_OPTIMISATION) -fsanitize=fuzzer-no-link'

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(LIBRARIES)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $(MC_LDLIBS)

.PHONY: fuzz fuzz-short fuzzers $(FUZZ_RUNS)
fuzz: $(FUZZ_RUNS)

# In so short a run, optimising would take longer than fuzzing.
fuzz-short:
	@$(MAKE) fuzz FUZZ_BUILD=$(BUILD)/fuzz-short FUZZ_SECONDS=3 FUZZ_OPTIMISATION='-O0 -gline-tables-only'

fuzzers:
	@$(call install_packages,$(BUILD_PACKAGES) clang libclang-rt-dev)
	@$(FUZZ_MAKE) $(addprefix $(FUZZ_BUILD)/fuzzers/,$(FUZZ_NAMES))

$(FUZZ_RUNS): run = $(FUZZ_BUILD)/runs/$*
$(FUZZ_RUNS): fuzz-%: fuzzers
	@mkdir -p $(run)/corpus
	@$(FUZZ_BUILD)/fuzzers/$* -max_total_time=$(FUZZ_SECONDS) -timeout=25 -artifact_prefix=$(run)/ \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(FUZZ_FLAGS_$*) \
		$(run)/corpus $(wildcard tests/fuzz/seeds/$*) $(FUZZ_SEEDS_$*) >$(run)/log 2>&1 \
		|| { tail -n 80 $(run)/log; exit 1; }
	@echo "fuzz $*: $$(grep '^Done' $(run)/log)"
