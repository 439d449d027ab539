"""Join two PFNs in one Keras model: one sees the charged particles, and one the neutral ones."""

import numpy as np

from hepnets.archs import PFN
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.features import centred
from hepnets.jets.metrics import headline, measure
from hepnets.utils.pids import is_charged

# Keras comes after hepnets, which selects its backend.
import keras  # isort: skip


def charged_and_neutral(jets):
    """Two padded arrays of (z, Δy, Δφ). A slot of zeros is padding, wherever it is."""
    particles, charged = np.array(centred(jets)), is_charged(jets.pdg_id)
    return [jets.pad(particles * charged), jets.pad(particles * ~charged)]


def main(jets, epochs=15):
    keras.utils.set_random_seed(0)
    jets = jets[np.random.default_rng(0).permutation(len(jets))]
    train, test = jets[: len(jets) * 3 // 4], jets[len(jets) * 3 // 4 :]

    # Without `name_layers=False` both would have layers called "input", "sum" and so on.
    options = {"name_layers": False, "compile": False, "summary": False}
    pfns = [PFN(input_dim=3, Phi_sizes=(32, 32), F_sizes=(32,), **options) for _ in range(2)]
    joined = keras.layers.concatenate([pfn.F[-1] for pfn in pfns])
    logits = keras.layers.Dense(2)(keras.layers.Dense(32, activation="relu")(joined))
    model = keras.Model([pfn.inputs[0] for pfn in pfns], logits)
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(charged_and_neutral(train), train.labels, epochs=epochs, batch_size=64, verbose=0)

    outputs = model.predict(charged_and_neutral(test), batch_size=len(test), verbose=0)
    scores = np.asarray(keras.ops.softmax(outputs))
    metrics = measure(test, {"score_0": scores[:, 0], "score_1": scores[:, 1]})
    print(headline(metrics))
    return metrics


if __name__ == "__main__":
    main(read(DEMO_SAMPLE))
