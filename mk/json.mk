# On x86-64, core/json/simd/ is compiled a second time, for AVX2. GCC would gather its scalar stores into
# vectors, which is slower.

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
CORE_OBJECTS += $(patsubst %.c,$(BUILD)/obj/%.wide.o,$(call sources,core/json/simd))
endif

# Its loops are written for the compiler to vectorise, which GCC 11 does only when asked.
$(BUILD)/obj/core/json/simd/decimals.o $(BUILD)/obj/core/json/simd/decimals.wide.o: FILE_CFLAGS += -ftree-vectorize

$(BUILD)/obj/%.wide.o: %.c
	@mkdir -p $(@D)
	@echo "CC $< (avx2)"
	@$(CC) $(MC_CPPFLAGS) $(MC_CFLAGS) -DMC_WIDE -mavx2 -mbmi -mpopcnt -fno-tree-slp-vectorize $(FILE_CFLAGS) -MMD -MP -c -o $@ $<
