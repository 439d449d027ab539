import copy
import json
import pickle
import zipfile

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

import hepnets
from hepnets import InputError
from hepnets.archs import LinearClassifier

WEIGHTED = {"C": 0.01, "class_weight": {0: 1, 1: 3}}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, LinearDiscriminantAnalysis(tol=1e-12)),
        ({"solver": "lsqr"}, LinearDiscriminantAnalysis(solver="lsqr")),
        ({"linclass_type": "lr", **WEIGHTED}, LogisticRegression(**WEIGHTED)),
        ({"linclass_type": "lr", "LR_hps": {"C": 0.01}}, LogisticRegression(C=0.01)),
    ],
)
def test_equals_scikit_learn_and_survives_saving(rows, tmp_path, options, expected, classes):
    x, y = rows[0], np.arange(64) % classes
    probabilities = expected.fit(x, y).predict_proba(x)
    model = LinearClassifier(options)
    model.fit(x, np.eye(classes)[y])
    model.save(tmp_path / "m")
    loaded = hepnets.load_model(tmp_path / "m")
    for same in (model, loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(same.predict(x), probabilities)
        np.testing.assert_allclose(same.coef_, expected.coef_)
    np.testing.assert_allclose(softmax(model.predict(x, logits=True), axis=1), probabilities)
    np.testing.assert_allclose(loaded.fit(x, y).coef_, expected.coef_)


def test_mistakes_are_named(rows):
    x, y = rows
    with pytest.raises(InputError, match="'C' needs linclass_type='lr'"):
        LinearClassifier(C=1)
    with pytest.raises(InputError, match="did you mean 'solver'"):
        LinearClassifier(slover="svd")
    with pytest.raises(InputError, match="no row of class 2"):
        LinearClassifier().fit(x, np.eye(3)[y])
    with pytest.raises(InputError, match=r"y\[0\].*not one-hot"):
        LinearClassifier().fit(x, np.full((64, 2), 0.5))
    x[7, 2] = np.inf
    with pytest.raises(InputError, match=r"X\[7, 2\] is inf"):
        LinearClassifier().fit(x, y)


@pytest.mark.filterwarnings("ignore:.*penalty")
def test_a_file_of_an_older_scikit_learn_keeps_its_penalty(rows, tmp_path):
    LinearClassifier(linclass_type="lr", solver="liblinear", C=0.1).save(tmp_path / "new")
    with zipfile.ZipFile(tmp_path / "new") as new, zipfile.ZipFile(tmp_path / "old", "w") as old:
        manifest = json.loads(new.read("hepnets.json"))
        manifest["settings"] |= {"penalty": "l1", "l1_ratio": None, "multi_class": "deprecated"}
        old.writestr("hepnets.json", json.dumps(manifest))
    # Only an L1 penalty sets the two columns that do not matter to exactly zero.
    assert np.flatnonzero(hepnets.load_model(tmp_path / "old").fit(*rows).coef_).tolist() == [0]
