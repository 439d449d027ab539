"""Every format that EnergyFlow writes, with the settings that Keras 3 treats differently."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from keras import layers

import hepnets
from hepnets import InputError
from hepnets.archs import CNN, EFN, PFN

MODELS = ("model.h5", "model.keras", "model")
WEIGHTS = ("weights.h5", "new.weights.h5", "weights")


def cubic(x):
    return x**3 / 10


def quartic_error(labels, output):
    return (labels[:, 0] - output[:, 0]) ** 4


OWN = {"cubic": cubic, "quartic_error": quartic_error}
BUILDERS = {
    # With CategoricalCrossentropy(label_smoothing=0.1) and the metric "crossentropy".
    "cnn_shared": lambda: CNN(
        {"input_shape": (11, 12, 2), "filter_sizes": (3, 2), "num_filters": (3, 2)},
        {"conv_acts": layers.LeakyReLU(0.1), "conv_dropouts": 0.2, "num_spatial2d_dropout": 1},
        {"dense_sizes": (4, 3), "dense_acts": ["hard_sigmoid", "ELU"], "summary": False},
    ),
    # With quartic_error as its loss.
    "efn_normalised": lambda: EFN(
        {"input_dim": 2, "Phi_sizes": (4, 4), "F_sizes": (5, 5), "mask_val": -9},
        {"Phi_acts": [layers.PReLU(shared_axes=[1, 2]), layers.BatchNormalization()]},
        {"F_acts": [layers.LayerNormalization(), cubic], "summary": False},
    ),
    # With SGD(0.1, decay=0.5), the loss ["mse"] at weight 0.5, and a weighted "mae".
    "pfn_no_phi": lambda: PFN(
        input_dim=3, Phi_sizes=[], F_sizes=(5, 5), num_global_features=2, summary=False
    ),
}


@pytest.fixture
def unpack(tmp_path):
    def unpacked(name):
        shutil.unpack_archive(Path(__file__).parent / "data" / f"{name}.zip", tmp_path)
        expected = dict(np.load(tmp_path / "expected.npz"))
        return [expected[key] for key in expected if key.startswith("arr_")], expected

    return unpacked


@pytest.mark.parametrize("name", BUILDERS)
def test_outputs_and_scores_equal_energyflows(name, unpack, tmp_path):
    inputs, expected = unpack(name)
    for file in MODELS:
        model = hepnets.load_model(tmp_path / file, OWN)
        np.testing.assert_allclose(model.predict(inputs), expected["output"], atol=1e-5)
        scores = model.evaluate(inputs, expected["labels"], verbose=0)
        np.testing.assert_allclose(scores, expected["scores"], atol=1e-5)
    model.save(tmp_path / "ours")
    again = hepnets.load_model(tmp_path / "ours", OWN)
    np.testing.assert_allclose(again.predict(inputs), expected["output"], atol=1e-5)

    built = BUILDERS[name]()
    for file in (*MODELS, *WEIGHTS):
        built.set_weights([0 * weight for weight in built.get_weights()])
        built.load_weights(tmp_path / file)
        np.testing.assert_allclose(built.predict(inputs), expected["output"], atol=1e-5)


def test_a_decaying_learning_rate_carries_over(unpack, tmp_path):
    unpack("pfn_no_phi")
    optimizer = hepnets.load_model(tmp_path / "model.h5").optimizer
    optimizer.iterations.assign(6)
    assert float(optimizer.learning_rate) == pytest.approx(0.1 / (1 + 0.5 * 6))


def test_functions_of_the_users_own_are_asked_for(unpack, tmp_path):
    unpack("efn_normalised")
    with pytest.raises(InputError, match=r"'cubic'.*custom_objects"):
        hepnets.load_model(tmp_path / "model")
    with pytest.warns(UserWarning, match="compile.*quartic_error"):
        assert not hepnets.load_model(tmp_path / "model.h5", {"cubic": cubic}).compiled


def test_an_activation_that_a_file_leaves_open_is_not_guessed(unpack, tmp_path):
    unpack("cnn_shared")
    with h5py.File(tmp_path / "model.h5", "r+") as file:
        config = json.loads(file.attrs["model_config"])
        config["config"]["layers"].pop()  # the output's could now be any earlier one
        file.attrs["model_config"] = json.dumps(config)
    with pytest.raises(InputError, match="which activation follows 'output'"):
        hepnets.load_model(tmp_path / "model.h5")


@pytest.mark.parametrize("part", ["weights.index", "weights.data-00000-of-00001"])
def test_a_damaged_checkpoint_is_refused(unpack, tmp_path, part):
    unpack("pfn_no_phi")
    (tmp_path / part).write_bytes((tmp_path / part).read_bytes()[:-9])
    with pytest.raises(InputError, match=r"weights\.index: cannot be read"):
        BUILDERS["pfn_no_phi"]().load_weights(tmp_path / "weights")


def test_a_new_file_wins_over_tensorflows_checkpoint_of_that_name(unpack, tmp_path):
    unpack("pfn_no_phi")
    new, other = BUILDERS["pfn_no_phi"](), BUILDERS["pfn_no_phi"]()
    new.save_weights(tmp_path / "weights")
    other.load_weights(tmp_path / "weights")
    assert all(map(np.array_equal, new.get_weights(), other.get_weights()))
