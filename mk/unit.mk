# `make unit` runs the Criterion tests; UNIT_FLAGS='--filter "suite/*"' picks some.

UNIT_OBJECTS := $(call objects,$(call sources,tests/unit tests/oracle))

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(LIBRARIES)
	$(LINK) $(MC_LDLIBS) $(shell pkg-config --libs criterion)

.PHONY: unit
unit: $(BUILD)/unit-tests
	$< $(UNIT_FLAGS)
