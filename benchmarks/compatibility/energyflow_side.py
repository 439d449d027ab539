"""Has EnergyFlow save each case in every format, with what it computes. `files.py` runs this.

python energyflow_side.py FOLDER CASE_NUMBER...
"""

import json
import sys
from pathlib import Path

import numpy as np
import tf_keras
from cases import CASES, MODEL_FILES, WEIGHT_FILES, options_of
from energyflow import archs

ROWS, SLOTS = 8, 6


def data_for(model, options, random):
    shapes = [[size or SLOTS for size in tensor.shape[1:]] for tensor in model.inputs]
    inputs = [random.normal(size=(ROWS, *shape)).astype(np.float32) for shape in shapes]
    if "Phi_sizes" in options:
        inputs[0][::2, 4:] = options.get("mask_val", 0)
    outputs = model.output_shape[-1]
    classes = random.integers(0, max(outputs, 2), ROWS)
    is_sparse = outputs == 1 or "sparse" in str(options.get("loss"))
    return inputs, classes if is_sparse else np.eye(outputs)[classes]


def randomise(model, random):
    """Biases and slopes too, which start at zero and would hide a mistake."""
    for weight in model.weights:
        values = random.normal(0, 0.4, weight.shape)
        weight.assign(np.abs(values) + 0.5 if "variance" in weight.name else values)


def write(folder, kind, text):
    """Returns the error for each file that EnergyFlow cannot write."""
    random = np.random.default_rng(0)
    options = options_of(kind, text, tf_keras, np)
    model = getattr(archs, kind)(**options).model
    inputs, labels = data_for(model, options, random)
    expected = {}
    if model.optimizer:
        # On a CPU, TensorFlow pools with the channels first only through XLA.
        model.jit_compile = options.get("data_format") == "channels_first"
        model.run_eagerly = not model.jit_compile
        model.train_on_batch(inputs, labels)  # so that the files hold an optimizer's state
    randomise(model, random)
    if model.optimizer:
        expected["scores"] = model.test_on_batch(inputs, labels)
    output = model.predict_on_batch(inputs)
    np.savez(folder / "expected", *inputs, labels=labels, output=output, **expected)
    failures = {}
    for name in (*MODEL_FILES, *WEIGHT_FILES):
        try:
            (model.save if name in MODEL_FILES else model.save_weights)(str(folder / name))
        except Exception as error:
            failures[name] = repr(error)
    return failures


if __name__ == "__main__":
    for number in sys.argv[2:]:
        folder = Path(sys.argv[1]) / number
        folder.mkdir(parents=True, exist_ok=True)
        try:
            failures = write(folder, *CASES[int(number)])
        except Exception as error:
            failures = dict.fromkeys((*MODEL_FILES, *WEIGHT_FILES), repr(error))
        (folder / "failures.json").write_text(json.dumps(failures))
        tf_keras.backend.clear_session()
