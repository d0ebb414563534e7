PACKAGES += gnutls

# The files that the binary embeds.
$(BUILD)/obj/config/load.o: config/default_model.onnx config/default_detector.json
$(BUILD)/obj/server/api/openapi.o: server/api/openapi.json
$(BUILD)/obj/server/http/reply.o: $(BUILD)/generated/playground.html
$(BUILD)/obj/server/http/reply.o: FILE_CFLAGS = $(PLAYGROUND_FLAG)
PLAYGROUND_FLAG = -DMC_PLAYGROUND='"$(BUILD)/generated/playground.html"'

$(BUILD)/generated/playground.html: $(wildcard server/playground/*)
	@mkdir -p $(@D)
	@awk -f server/playground/inline.awk server/playground/index.html >$@

#   make test-clients  Triton's, KServe's and MLflow's clients, and Schemathesis, against the real binary
#   make test-mhd1     the tests of the server against libmicrohttpd 1.0; needs micromamba
#   make soak-server   the long forms of the load and reload tests; part of `make soak`

CLIENTS_VENV ?= build/venv-clients
$(CLIENTS_VENV)/installed: tests/clients/requirements.txt | setup-test
	$(install_requirements)

.PHONY: test-clients soak-server
test-clients: VENV = $(CLIENTS_VENV)
test-clients: setup-test
	@$(MAKE) $(PARALLEL) all $(CLIENTS_VENV)/installed
	$(PYTEST) tests/clients

soak: soak-server
soak-server: test-ready
	SOAK=1 $(PYTEST) -s tests/service/test_server_load.py tests/service/test_server_life.py \
		tests/service/test_server_workarounds.py

# The program again, with server/http compiled and linked against conda-forge's libmicrohttpd.
MHD1 ?= build/libmicrohttpd-1
$(MHD1)/include/microhttpd.h:
	micromamba create --quiet --yes --prefix $(abspath $(MHD1)) --channel conda-forge libmicrohttpd=1.0.10

$(BUILD)/mcdrop-mhd1: $(CLI_OBJECTS) $(LIBRARIES) $(MHD1)/include/microhttpd.h
	$(CC) -isystem $(MHD1)/include $(MC_CPPFLAGS) $(MC_CFLAGS) $(PLAYGROUND_FLAG) -o $@ \
		$(call sources,server/http) $(filter %.o %.a,$^) -L$(MHD1)/lib -Wl,-rpath,$(abspath $(MHD1))/lib $(MC_LDLIBS)

.PHONY: test-mhd1
test-mhd1: test-ready
	@$(MAKE) $(PARALLEL) $(BUILD)/mcdrop-mhd1
	$(subst /mcdrop ,/mcdrop-mhd1 ,$(PYTEST)) tests/service/test_server_*.py tests/service/test_api_*.py

FUZZ_FLAGS_request := -max_len=2048
