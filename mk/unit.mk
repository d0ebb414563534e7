# `make unit` runs the Criterion tests; UNIT_FLAGS='--filter "suite/*"' picks some.

UNIT_OBJECTS := $(call objects,$(call sources,tests/unit tests/oracle))

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(LIBRARIES)
	$(LINK) $(MC_LDLIBS) $(shell pkg-config --libs criterion)

.PHONY: unit
ifeq ($(SANITIZE),thread)
# Criterion 2.4 maps its arena at fixed addresses, where TSan keeps its shadow memory, and so can't start.
unit:
	@echo "The unit tests are skipped under TSan; the tests of the real binary cover the threads."
else
unit: $(BUILD)/unit-tests
	$< $(UNIT_FLAGS)
endif
