# The files that the binary embeds.
$(BUILD)/obj/config/load.o: config/default_model.onnx
