# The tokenizers.
#
#   make test-text  compares them with the `tokenizers` library; part of `make test`
#   make soak-text  the long form; part of `make soak`

PACKAGES += libutf8proc

# The tests reach the library through this program.
$(BUILD)/tokenize: $(call objects,tests/text/tokenize.c) $(BUILD)/libmcdrop.a
	$(LINK) $(MC_LDLIBS)

$(VENV)/text-installed: tests/text/requirements.txt $(VENV)/installed
	$(install_requirements)

.PHONY: text-program text-ready test-text soak-text
text-program: setup-test
	@$(MAKE) $(PARALLEL) $(BUILD)/tokenize

text-ready: text-program
	@$(MAKE) --no-print-directory $(VENV)/text-installed

test: test-text
test-text: text-ready
	$(PYTEST) tests/text

soak: soak-text
soak-text: text-ready
	SOAK=1 $(PYTEST) tests/text

test-frameworks: text-program

FUZZ_FLAGS_tokenizer := -max_len=4096

# The seeds of tests/fuzz/hugging_face.c are the fixtures' files, joined.
FUZZ_SEEDS_hugging_face := $(FUZZ_BUILD)/seeds/hugging_face
fuzz-hugging_face: $(addprefix $(FUZZ_SEEDS_hugging_face)/,electra vit xlm_roberta_tagger)
$(FUZZ_SEEDS_hugging_face)/%: tests/fixtures/huggingface/%/config.json
	@mkdir -p $(@D)
	@{ cat $<; printf '\f'; cat tests/fixtures/huggingface/vit/preprocessor_config.json; printf '\f'; \
		cat $(<D)/model.safetensors; } >$@
