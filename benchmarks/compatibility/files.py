"""Open what EnergyFlow saves, for every hyperparameter and format, and compare the results.

    python benchmarks/compatibility/files.py --energyflow-python PYTHON --out FOLDER

A whole model must give EnergyFlow's outputs, loss and metrics, and keep its outputs when hepnets
saves it again. Every file must also load into a model built from the same hyperparameters.
Files that are already in FOLDER are used again.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from cases import CASES, MODEL_FILES, OWN_OBJECTS, WEIGHT_FILES, options_of

import hepnets
from hepnets import archs

import jax  # isort: skip
import keras  # isort: skip

TOLERANCE = {"rtol": 1e-5, "atol": 1e-5}


def check(path, build):
    expected = np.load(path.with_name("expected.npz"))
    inputs = [expected[name] for name in expected if name.startswith("arr_")]
    built = build()
    built.set_weights([0 * weight for weight in built.get_weights()])
    built.load_weights(path)
    models = [built]
    if path.name in MODEL_FILES:
        loaded = hepnets.load_model(path, OWN_OBJECTS)
        assert type(loaded) is type(built)
        with tempfile.NamedTemporaryFile() as copy:
            loaded.save(copy.name)
            models += [loaded, hepnets.load_model(copy.name, OWN_OBJECTS)]
        if "scores" in expected:
            scores = loaded.evaluate(inputs, expected["labels"], verbose=0)
            np.testing.assert_allclose(scores, expected["scores"], **TOLERANCE)
    for model in models:
        np.testing.assert_allclose(model.predict(inputs), expected["output"], **TOLERANCE)


def outcomes(folder, kind, text):
    """Yields "equal", "different" or "not written" for each format."""
    failures = json.loads((folder / "failures.json").read_text())
    built = []

    def build():
        if not built:
            built.append(getattr(archs, kind)(options_of(kind, text, keras, np)))
        return built[0]

    for name in (*MODEL_FILES, *WEIGHT_FILES):
        if name in failures:
            yield "not written"
            continue
        try:
            check(folder / name, build)
            yield "equal"
        except Exception as error:
            cause = " ".join(repr(error).split())[:300]
            print(f"{folder.name} {kind}({text}) {name}: {cause}", flush=True)
            yield "different"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--energyflow-python", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("cases", nargs="*", type=int, default=range(len(CASES)))
    options = parser.parse_args()
    missing = [str(n) for n in options.cases if not (options.out / f"{n}/failures.json").exists()]
    if missing:
        script = Path(__file__).with_name("energyflow_side.py")
        subprocess.run([options.energyflow_python, script, options.out, *missing], check=True)
    counts = Counter()
    for number in options.cases:
        counts.update(outcomes(options.out / str(number), *CASES[number]))
        jax.clear_caches()
    print(f"{len(options.cases)} architectures; files: {dict(counts)}")
    sys.exit(counts["different"] > 0)


if __name__ == "__main__":
    main()
