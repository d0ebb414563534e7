# `make` builds build/mcdrop and installs nothing. The other targets are in mk/.
#
#   BUILD=DIR                    where the products go
#   SANITIZE=address,undefined   or SANITIZE=thread; give each its own BUILD
#   WERROR=1                     warnings are errors

VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

# Recursive variables, so that pkg-config runs after `make run` has installed the packages.
PACKAGES = libmicrohttpd jansson libprotobuf-c libzip zlib
package_cflags = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(1)))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	$(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
MC_CPPFLAGS = -I. -isystem $(BUILD)/generated -D_GNU_SOURCE -DMC_VERSION='"$(VERSION)"' \
	$(call package_cflags,$(PACKAGES) openblas) $(CPPFLAGS)
MC_CFLAGS = -std=c17 -pthread -fstack-protector-strong $(WARNINGS) $(SANITIZER_FLAGS) $(CFLAGS)
MC_LDLIBS = $(shell pkg-config --libs $(PACKAGES)) -lxxhash -lm -ldl
LINK = $(CC) $(MC_CFLAGS) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS) -o $@ $(filter %.o %.a,$^)

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# The files of mk/ add to these, and to PACKAGES and MC_LDLIBS.
CORE_OBJECTS := $(call objects,$(call sources,core))
APP_OBJECTS := $(call objects,$(call sources,server config))
CLI_OBJECTS := $(call objects,$(call sources,cli))
GENERATED_HEADERS :=
LIBRARIES := $(BUILD)/libmcdrop-app.a $(BUILD)/libmcdrop.a

include $(sort $(wildcard mk/*.mk))

.PHONY: all clean
all: $(BUILD)/mcdrop

$(BUILD)/mcdrop: $(CLI_OBJECTS) $(LIBRARIES)
	$(LINK) $(MC_LDLIBS)

$(BUILD)/libmcdrop.a: $(CORE_OBJECTS)
$(BUILD)/libmcdrop-app.a: $(APP_OBJECTS)
$(LIBRARIES):
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(MC_CPPFLAGS) $(MC_CFLAGS) $(FILE_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
