# The C code for the ONNX messages, generated from core/formats/onnx/onnx.proto.

GENERATED_HEADERS += $(BUILD)/generated/onnx.pb-c.h
CORE_OBJECTS += $(BUILD)/obj/$(BUILD)/generated/onnx.pb-c.o

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: core/formats/onnx/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

# Dependency files leave out system headers, which the generated ones count as.
$(call objects,$(call sources,core/formats/onnx)): $(BUILD)/generated/onnx.pb-c.h
