PACKAGES += gnutls

# The files that the binary embeds.
$(BUILD)/obj/config/load.o: config/default_model.onnx
$(BUILD)/obj/server/api/openapi.o: server/api/openapi.json
$(BUILD)/obj/server/http/reply.o: server/playground/index.html

#   make test-clients  Triton's and KServe's clients, and Schemathesis, against the real binary
#   make soak-server   the long forms of the load and reload tests; part of `make soak`

CLIENTS_VENV ?= build/venv-clients
$(CLIENTS_VENV)/installed: tests/clients/requirements.txt tests/requirements.txt | setup-test
	$(install_requirements)

.PHONY: test-clients soak-server
test-clients: VENV = $(CLIENTS_VENV)
test-clients: setup-test
	@$(MAKE) $(PARALLEL) all $(CLIENTS_VENV)/installed
	$(PYTEST) tests/clients

soak: soak-server
soak-server: test-ready
	SOAK=1 $(PYTEST) -s tests/service/test_server_load.py tests/service/test_server_life.py

FUZZ_FLAGS_request := -max_len=2048
