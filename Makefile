PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint bench

demo: $(INSTALLED)
	$(BIN)/hepnets demo --out hepnets-demo --overwrite

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(INSTALLED) .peers/energyflow/installed .peers/torch/installed
	$(BIN)/python benchmarks/archs_speed.py --peer-python .peers/energyflow/bin/python
	$(BIN)/python benchmarks/gnn_speed.py --peer-python .peers/torch/bin/python
	$(BIN)/python benchmarks/onnx_latency.py --peer-python .peers/torch/bin/python

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,onnx]"
	touch $@

# Each peer has an environment of its own, of a few gigabytes.
.peers/%/installed: benchmarks/peer-%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@
