# `make run` installs what is missing, builds, and serves; RUN_FLAGS='--port 9000' reaches the server.
# `make setup` only installs.

BUILD_PACKAGES := gcc libc6-dev pkg-config libmicrohttpd-dev libjansson-dev libopenblas-pthread-dev \
	libprotobuf-c-dev protobuf-c-compiler libzip-dev zlib1g-dev libhdf5-dev libcsv-dev libxxhash-dev \
	libgnutls28-dev librandom123-dev libpng-dev libjpeg-dev libwebp-dev nettle-dev libutf8proc-dev

install_packages = tools/install-packages $(1)

# Building after an installation takes a new make, which sees the new packages. It uses every core,
# unless the caller chose a number of jobs.
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: setup run
setup:
	@$(call install_packages,$(BUILD_PACKAGES))

run: setup
	@$(MAKE) $(PARALLEL) all
	$(BUILD)/mcdrop serve $(RUN_FLAGS)
