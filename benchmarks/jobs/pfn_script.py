"""A user's whole script: python pfn_script.py hepnets|energyflow JETS.npz"""

import importlib
import sys

import numpy as np

library, path = sys.argv[1:]
archs, utils = (importlib.import_module(f"{library}.{name}") for name in ("archs", "utils"))

with np.load(path) as file:
    X, Y = file["X"][:, :, :3], utils.to_categorical(file["y"], num_classes=2)
for jet in X:
    real = jet[:, 0] > 0
    jet[real, 1:] -= np.average(jet[real, 1:], weights=jet[real, 0], axis=0)
    jet[real, 0] /= jet[:, 0].sum()
X_train, X_val, X_test, Y_train, Y_val, Y_test = utils.data_split(X, Y, val=0.1, test=0.1)

pfn = archs.PFN(input_dim=3, Phi_sizes=(100, 100, 128), F_sizes=(100, 100, 100))
pfn.fit(X_train, Y_train, epochs=1, batch_size=500, validation_data=(X_val, Y_val), verbose=0)
print(np.mean(pfn.predict(X_test, batch_size=500, verbose=0).argmax(1) == Y_test.argmax(1)))
