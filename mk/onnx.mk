# The C code for the ONNX messages, generated from core/formats/onnx/onnx.proto.

GENERATED_HEADERS += $(BUILD)/generated/onnx.pb-c.h
CORE_OBJECTS += $(BUILD)/obj/$(BUILD)/generated/onnx.pb-c.o

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: core/formats/onnx/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

# Dependency files leave out system headers, which the generated ones count as.
$(call objects,$(call sources,core/formats/onnx)): $(BUILD)/generated/onnx.pb-c.h

# Seeds for `make fuzz-onnx`. A model may rightly take gigabytes, so the fuzzer's own memory limits are raised.
FUZZ_SEEDS_onnx := tests/fixtures/onnx
FUZZ_FLAGS_onnx := -max_len=32768 -malloc_limit_mb=4200 -rss_limit_mb=6000
