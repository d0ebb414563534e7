# Data files, training and calibration.

MC_LDLIBS += -lcsv

# GCC vectorises a loop of unknown length only at -O3.
$(call objects,core/base/decode.c core/data/element.c core/data/csv.c core/train/scaling.c core/train/network.c): FILE_CFLAGS := -O3

$(call objects,cli/report/page.c): cli/report/style.css

# The embedded model. MNIST is the folder of the four gzipped IDX files.
MNIST ?= ../shared/data/mnist

.PHONY: default-model
default-model: $(BUILD)/mcdrop
	$< train --data $(MNIST)/train-images-idx3-ubyte.gz --labels $(MNIST)/train-labels-idx1-ubyte.gz \
		--hidden 300,300 --rate 0.25 --epochs 15 --seed 1 --name digits --out config/default_model.onnx
	$(MAKE) all
	$(MAKE) default-detector
	$< evaluate --data $(MNIST)/t10k-images-idx3-ubyte.gz --labels $(MNIST)/t10k-labels-idx1-ubyte.gz --seed 1

# Its out-of-distribution check is a file of its own, so that fitting it again changes no model_version.
.PHONY: default-detector
default-detector: $(BUILD)/mcdrop
	$< calibrate --data $(MNIST)/train-images-idx3-ubyte.gz --labels $(MNIST)/train-labels-idx1-ubyte.gz \
		--model config/default_model.onnx --samples 2 --seed 1 --out $(BUILD)/digits.json
	python3 -c 'import json, sys; json.dump(json.load(sys.stdin)["detector"] | {"fitted_in": "training"}, \
		sys.stdout, separators=(",", ":"))' <$(BUILD)/digits.json >config/default_detector.json

# `make study-NAME` runs tests/studies/NAME.py, which measures a figure in the docs. Each takes minutes.
STUDIES := $(patsubst tests/studies/%.py,study-%,$(wildcard tests/studies/*.py))

.PHONY: $(STUDIES)
$(STUDIES): study-%: test-ready
	MCDROP=$(abspath $(BUILD)/mcdrop) PYTHONPATH=tests $(VENV)/bin/python tests/studies/$*.py
