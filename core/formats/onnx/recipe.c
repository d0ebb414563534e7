#include "core/formats/onnx/onnx.h"

/* tests/frameworks/test_pytorch_export.py runs the indented lines as they are printed. */
const char mc_onnx_export_recipe[] =
    "    model.train()  # keeps all dropout, also F.dropout and nn.LSTM(dropout=)\n"
    "    for layer in model.modules():\n"
    "        if hasattr(layer, \"running_mean\"):\n"
    "            layer.eval()  # batch norm must use its running statistics\n"
    "    torch.onnx.export(model, (example_input,), \"model.onnx\",\n"
    "                      dynamo=True, optimize=False, external_data=False)\n";
