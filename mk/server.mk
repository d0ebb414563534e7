PACKAGES += gnutls

# The files that the binary embeds.
$(BUILD)/obj/config/load.o: config/default_model.onnx
$(BUILD)/obj/server/api/openapi.o: server/api/openapi.json
$(BUILD)/obj/server/http/reply.o: server/playground/index.html
