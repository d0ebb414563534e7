# Image files.

PACKAGES += libpng libjpeg libwebp nettle

# Resizing rounds as Pillow and TensorFlow do, so without fused multiply-adds. -O3 vectorises the loops.
$(call objects,$(call sources,core/image)): FILE_CFLAGS := -O3 -ffp-contract=off

# Through this program, tests/service/test_images.py sees the tensor itself.
$(BUILD)/encode-image: $(call objects,tests/image/encode.c $(call sources,core/base core/image))
	$(LINK) $(MC_LDLIBS)

test-ready: image-test-ready
.PHONY: image-test-ready
image-test-ready: setup-test
	@$(MAKE) $(PARALLEL) $(BUILD)/encode-image

FUZZ_FLAGS_image := -max_len=4096
