"""Regress an infrared and collinear safe quantity, the jet's mass over its pT, with an EFN."""

import numpy as np

from hepnets.archs import EFN
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.features import centred, observables
from hepnets.utils import data_split

# Keras comes after hepnets, which selects its backend.
import keras  # isort: skip

JET_RADIUS = 0.4


def main(jets, epochs=30):
    keras.utils.set_random_seed(0)
    particles = jets.pad(centred(jets))
    z, angles = particles[..., 0], particles[..., 1:] / JET_RADIUS
    known = observables(jets, ["mass_gev", "pt_gev"])
    target = known["mass_gev"] / known["pt_gev"] / JET_RADIUS
    z, z_test, angles, angles_test, target, target_test = data_split(z, angles, target, test=0.25)

    efn = EFN(
        input_dim=2,
        Phi_sizes=(32, 32),
        F_sizes=(32, 32),
        output_dim=1,
        output_act="linear",
        loss="mse",
        metrics=[],
        summary=False,
    )
    efn.fit([z, angles], target, epochs=epochs, batch_size=64, verbose=0)

    residuals = efn.predict([z_test, angles_test])[:, 0] - target_test
    unexplained = np.sqrt(np.mean(residuals**2)) / target_test.std()
    print(f"The error is {unexplained:.1%} of the target's own spread.")
    return unexplained


if __name__ == "__main__":
    main(read(DEMO_SAMPLE))
