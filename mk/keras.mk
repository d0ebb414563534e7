# HDF5 brings some thirty libraries with it, so mcdrop is not linked to it: the process that reads a Keras
# file loads it, under the name that the linker would have recorded.

hdf5_library = $(shell $(CC) $(patsubst -L%,-B%,$(shell pkg-config --libs-only-L hdf5)) -print-file-name=libhdf5.so)
HDF5_SONAME = $(shell objdump -p $(hdf5_library) | awk '$$1 == "SONAME" { print $$2 }')

MC_CPPFLAGS += $(call package_cflags,hdf5)
$(BUILD)/obj/core/formats/keras/hdf5/library.o: FILE_CFLAGS = -DMC_HDF5_SONAME='"$(HDF5_SONAME)"'
$(BUILD)/obj/core/formats/keras/hdf5/child.o: FILE_CFLAGS = $(if $(SANITIZE),-DMC_SANITIZED)

FUZZ_SEEDS_keras_zip := tests/fixtures/keras
FUZZ_FLAGS_keras_config := -max_len=40000
