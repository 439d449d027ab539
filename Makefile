PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# The benchmarks' peers. Name interpreters of your own, or none to do without.
ENERGYFLOW_PYTHON ?= .peers/energyflow/bin/python
TORCH_PYTHON ?= .peers/torch/bin/python

.PHONY: demo test lint bench bench-gpu bench-streaming

demo: $(INSTALLED)
	$(BIN)/hepnets demo --out hepnets-demo --overwrite

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/extra-pythia .venv/extra-fpga $(ENERGYFLOW_PYTHON) $(TORCH_PYTHON)
	$(BIN)/python benchmarks/speed.py --out build/bench \
		--energyflow-python=$(ENERGYFLOW_PYTHON) --torch-python=$(TORCH_PYTHON) $(ARGS)

bench-gpu: .venv/extra-pythia .venv/extra-cuda $(TORCH_PYTHON)
	$(BIN)/python benchmarks/gpu.py --out build/bench-gpu --torch-python=$(TORCH_PYTHON) $(ARGS)

bench-streaming: .venv/extra-pythia
	$(BIN)/python benchmarks/streaming.py --out build/bench-streaming $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,onnx]"
	touch $@

.venv/extra-%: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

# pip's choice of wasserstein fails to import. This one works, though it asks for a NumPy that
# TensorFlow crashes with.
AFTER_energyflow = $@ -m pip install --quiet --no-deps wasserstein==1.1.0
AFTER_torch = true

# Each peer has an environment of its own, of a few gigabytes. A failed one is not kept.
.peers/%/bin/python: | benchmarks/peer-%.txt
	$(PYTHON) -m venv .peers/$*
	$@ -m pip install --quiet --requirement $| && $(AFTER_$*) || (rm -r .peers/$* && false)
