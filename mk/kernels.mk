# core/kernels/simd/ is compiled once for each instruction set. Only these objects get its flags.

KERNEL_SOURCES := $(call sources,core/kernels/simd)
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
ISAS_x86_64 := avx2 avx512
ISAS_aarch64 := neon
ISAS := portable $(ISAS_$(MACHINE))

ISA_FLAGS_avx2 := -DMC_ISA_AVX2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt
ISA_FLAGS_avx512 := -DMC_ISA_AVX512 -mavx512f -mavx512dq -mavx512vl -mfma -mbmi -mbmi2 -mpopcnt
ISA_FLAGS_neon := -DMC_ISA_NEON
# Fused multiply-adds are written out, so that every tile size rounds alike.
KERNEL_FLAGS := -ffp-contract=off -fno-math-errno -fno-stack-protector

# Unrolled tiles take minutes to instrument, so a sanitizer gets the same source with its loops rolled. The
# kernels share no state, and ThreadSanitizer leaves the vector builds alone, which keeps its run short.
ifeq ($(SANITIZE),thread)
ISA_FLAGS_portable := -DMC_ROLLED
$(foreach isa,$(ISAS_$(MACHINE)),$(eval ISA_FLAGS_$(isa) += -fno-sanitize=all -DMC_ROLLED -O2 -g1))
else ifdef SANITIZE
KERNEL_FLAGS += -DMC_ROLLED -O2
endif

ifdef EMULATE_AVX512
ISA_FLAGS_avx512 := -DMC_ISA_AVX512 -mbmi2 -Wno-psabi -DMC_ROLLED
CPPFLAGS += -DMC_EMULATE_AVX512
endif

define kernel_rule
$$(BUILD)/obj/%.$(1).o: %.c
	@mkdir -p $$(@D)
	@echo "CC $$< ($(1))"
	@$$(CC) $$(MC_CPPFLAGS) $$(MC_CFLAGS) $$(KERNEL_FLAGS) $$(ISA_FLAGS_$(1)) -MMD -MP -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call kernel_rule,$(isa))))

KERNEL_OBJECTS := $(foreach isa,$(ISAS),$(KERNEL_SOURCES:%.c=$(BUILD)/obj/%.$(isa).o))
CORE_OBJECTS := $(filter-out $(call objects,$(KERNEL_SOURCES)),$(CORE_OBJECTS)) $(KERNEL_OBJECTS)

# `make test-cross` checks the instruction sets that an x86-64 machine may lack: NEON under qemu-user, and
# AVX-512 through SIMDe. The unit tests check each set that the CPU has.

ENGINE_FOLDERS := base signature spec graph lowerings ops passes plan heads ood sampler
ENGINE_SOURCES := $(call sources,$(addprefix core/,$(ENGINE_FOLDERS))) $(wildcard core/kernels/*.c) \
	core/formats/import.c core/formats/onnx/recipe.c \
	$(filter-out %/load.c %/inputs.c %/targets.c,$(call sources,core/model))

# Only the engine is linked. What else it may call, such as the reader of a stored detector, the oracle never reaches.
$(BUILD)/kernel-check: $(call objects,$(ENGINE_SOURCES) $(call sources,tests/oracle tests/cross)) $(KERNEL_OBJECTS)
	@$(LINK) -no-pie -Wl,--gc-sections,--unresolved-symbols=ignore-in-object-files -lm -ldl

CROSS_FLAGS := -ffunction-sections -DXXH_INLINE_ALL

.PHONY: test-cross
test-cross:
	$(MAKE) BUILD=$(BUILD)/neon CC=aarch64-linux-gnu-gcc GENERATED_HEADERS= \
		CFLAGS='-O2 $(CROSS_FLAGS) -idirafter /usr/include' $(BUILD)/neon/kernel-check
	qemu-aarch64 -L /usr/aarch64-linux-gnu $(BUILD)/neon/kernel-check neon 30
	$(MAKE) BUILD=$(BUILD)/simde EMULATE_AVX512=1 GENERATED_HEADERS= CFLAGS='-O1 $(CROSS_FLAGS)' \
		$(BUILD)/simde/kernel-check
	$(BUILD)/simde/kernel-check avx512 100
