"""Reweight gluon jets to look like quark jets, with a classifier's likelihood ratio.

A classifier's odds estimate p(x | quark) / p(x | gluon) times the ratio of the class sizes. The
same recipe carries one simulation to another, or a simulation to data.
"""

import numpy as np

from hepnets.archs import PFN
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.features import centred, observables

# Keras comes after hepnets, which selects its backend.
import keras  # isort: skip


def main(jets, epochs=15):
    keras.utils.set_random_seed(0)
    jets = jets[np.random.default_rng(0).permutation(len(jets))]
    train, test = jets[: len(jets) * 3 // 4], jets[len(jets) * 3 // 4 :]

    pfn = PFN(input_dim=3, Phi_sizes=(32, 32), F_sizes=(32, 32), summary=False)
    pfn.fit(train.pad(centred(train)), train.labels, epochs=epochs, batch_size=64, verbose=0)

    gluons, quarks = test[test.labels == 0], test[test.labels == 1]
    # Logits stay exact where the probabilities would round to 0 and 1.
    logits = pfn.predict(gluons.pad(centred(gluons)), logits=True).astype(float)
    weights = np.exp(logits[:, 1] - logits[:, 0])

    means = {}
    for name in ("multiplicity", "mass_gev", "width"):
        gluon, quark = observables(gluons, [name])[name], observables(quarks, [name])[name]
        means[name] = (gluon.mean(), np.average(gluon, weights=weights), quark.mean())
        print("{:13} gluons {:.3g}, reweighted {:.3g}, quarks {:.3g}".format(name, *means[name]))
    return means


if __name__ == "__main__":
    main(read(DEMO_SAMPLE))
