import copy
import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest

import hepnets
from hepnets import InputError, archs

DATA = Path(__file__).parent / "data"
CASES = json.loads((DATA / "cases.json").read_text())


def energyflow_case(name):
    arrays = np.load(DATA / f"{name}.npz")
    return [arrays[key] for key in sorted(arrays) if key.startswith("input_")], arrays["output"]


def edited_config(name, tmp_path, edit):
    path = shutil.copy(DATA / name, tmp_path)
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        edit(config, {layer["config"]["name"]: layer for layer in config["config"]["layers"]})
        file.attrs["model_config"] = np.bytes_(json.dumps(config))
    return path


@pytest.mark.parametrize("name", CASES)
def test_energyflow_files(name):
    inputs, expected = energyflow_case(name)
    for suffix in (".h5", ".keras"):
        model = hepnets.load_model(DATA / f"{name}{suffix}")
        assert type(model).__name__ == CASES[name]["class"]
        np.testing.assert_allclose(model.predict(inputs), expected, atol=1e-5)
        for option, value in CASES[name]["options"].items():
            if option.endswith(("sizes", "dim", "val", "features", "loss")):
                assert getattr(model, option) == value
    assert np.isfinite(model.fit(inputs, expected, verbose=0).history["loss"][0])

    fresh = getattr(archs, CASES[name]["class"])(CASES[name]["options"], summary=False)
    for suffix in ("_weights.h5", ".h5", ".keras"):
        fresh.set_weights([0 * w for w in fresh.get_weights()])
        fresh.load_weights(DATA / f"{name}{suffix}")
        np.testing.assert_allclose(fresh.predict(inputs), expected, atol=1e-5)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_saved_model_with_an_architecture_inside_it_opens(suffix):
    expected = np.load(DATA / "nested.npz")
    found = hepnets.load_model(DATA / f"nested{suffix}").predict(expected["x"], verbose=0)
    np.testing.assert_allclose(found, expected["output"], atol=1e-5)


def test_filters_equal_energyflows():
    expected = np.load(DATA / "efn.npz")
    found = hepnets.load_model(DATA / "efn.h5").eval_filters([-0.4, -0.3, 0.4, 0.5], n=[5, 7])
    for name, array in zip("XYZ", found, strict=True):
        np.testing.assert_allclose(array, expected[f"filters_{name}"], atol=1e-5)


def test_models_of_the_keras_2_2_era(tmp_path):
    def age(config, layers):
        config["class_name"] = "Model"
        layers["sum"]["config"]["axes"] = 0
        del layers["mask"]["config"]["module"]

    inputs, expected = energyflow_case("efn")
    model = hepnets.load_model(edited_config("efn.h5", tmp_path, age))
    np.testing.assert_allclose(model.predict(inputs), expected, atol=1e-5)


def test_a_users_own_lambda_is_refused(tmp_path):
    def replace_activation(config, layers):
        layers["activation_10"]["class_name"] = "Lambda"

    with pytest.raises(InputError, match="Lambda layer 'activation_10'"):
        hepnets.load_model(edited_config("efn.h5", tmp_path, replace_activation))


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_code_in_a_keras_file_is_refused(tmp_path, suffix):
    keras.Sequential([keras.Input((1,)), keras.layers.Lambda(lambda x: x)]).save(
        tmp_path / f"m{suffix}"
    )
    with pytest.raises(InputError, match="Lambda"):
        hepnets.load_model(tmp_path / f"m{suffix}")


def test_every_name_loads_again(efn, jets, tmp_path):
    *x, _ = jets
    model, other = (efn(Phi_sizes=(3,), F_sizes=(), Phi_acts="PReLU") for _ in range(2))
    expected = model.predict(x)
    for name in ("m.h5", "m.keras", "m", "m.weights.h5", "new/folder/m.v1"):
        model.save(tmp_path / name)
        np.testing.assert_array_equal(hepnets.load_model(tmp_path / name).predict(x), expected)
        for write in (model.save, model.save_weights):
            write(tmp_path / name)
            other.set_weights([0 * w for w in other.get_weights()])
            other.load_weights(tmp_path / name)
            np.testing.assert_array_equal(other.predict(x), expected)


@pytest.mark.parametrize("weights_only", [False, True])
@pytest.mark.parametrize("while_training", [False, True])
def test_what_fit_writes_loads_again(dnn, rows, tmp_path, weights_only, while_training):
    model = dnn(
        filepath=tmp_path / "m-{epoch:02d}.h5",
        save_weights_only=weights_only,
        save_while_training=while_training,
        modelcheck_opts={"save_best_only": False},
    )
    model.fit(*rows, epochs=2, verbose=0)
    assert len(list(tmp_path.iterdir())) == 1 + while_training
    other = dnn()
    other.load_weights(tmp_path / "m-02.h5")
    np.testing.assert_array_equal(other.predict(rows[0]), model.predict(rows[0]))


def test_training_goes_on_where_it_stopped(pfn, jets, tmp_path):
    model = pfn(Phi_sizes=(3,), F_sizes=())
    options = {"batch_size": 48, "shuffle": False, "epochs": 3, "verbose": 0}
    model.fit(*jets[1:], **options)
    model.save(tmp_path / "m.h5")
    copies = [
        hepnets.load_model(tmp_path / "m.h5"),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
    ]
    expected = model.fit(*jets[1:], **options).history["loss"]
    for other in copies:
        assert type(other) is archs.PFN
        np.testing.assert_allclose(other.fit(*jets[1:], **options).history["loss"], expected, 1e-5)


def cubic(x):
    return x**3


def quartic_error(labels, output):
    return keras.ops.mean((labels - output) ** 4, axis=-1)


def test_the_users_own_functions(dnn, rows, tmp_path):
    x, y = rows[0], np.eye(2)[rows[1]]
    model = dnn(acts=cubic, loss=quartic_error, patience=7)
    model.save(tmp_path / "m")
    with pytest.raises(InputError, match="cubic"):
        hepnets.load_model(tmp_path / "m")
    with pytest.warns(UserWarning, match="compile"):
        assert not hepnets.load_model(tmp_path / "m", {"cubic": cubic}).compiled
    other = copy.deepcopy(model)
    assert other.evaluate(x, y, verbose=0) == model.evaluate(x, y, verbose=0)
    assert other.patience == 7


def test_a_crash_while_saving_leaves_the_last_file(dnn, tmp_path, monkeypatch):
    model, path = dnn(), tmp_path / "m.h5"
    model.save(path)
    before = path.read_bytes()

    def disk_full(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(h5py.Group, "__setitem__", disk_full)
    monkeypatch.setattr(zipfile.ZipFile, "writestr", disk_full)
    for write in (model.save, model.save_weights):
        with pytest.raises(OSError, match="No space"):
            write(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_weights_that_do_not_fit_change_nothing(dnn, pfn, tmp_path):
    model = dnn(dense_sizes=(8,))
    before = model.get_weights()
    dnn(dense_sizes=(8, 2)).save_weights(tmp_path / "deeper")
    dnn(output_dim=3).save(tmp_path / "wider")
    for path in (
        tmp_path / "deeper",
        tmp_path / "wider",
        DATA / "dnn_weights.h5",
        DATA / "pfn.keras",
    ):
        with pytest.raises(InputError, match=path.name):
            model.load_weights(path)
        assert all(map(np.array_equal, model.get_weights(), before))


def test_files_that_are_not_models(dnn, tmp_path):
    dnn().save(tmp_path / "whole")
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:2000])
    for path, message in [
        (tmp_path / "absent", "no such file"),
        (tmp_path / "cut", "cannot be read as a model"),
        (DATA / "dnn_weights.h5", "weights only"),
        (tmp_path, "expected a model file"),
    ]:
        with pytest.raises(InputError, match=message):
            hepnets.load_model(path)


def test_a_new_process_opens_keras_files(pfn, jets, random, tmp_path):
    cnn = archs.CNN(
        input_shape=(6, 6, 1), filter_sizes=2, num_filters=2, pool_sizes=2, summary=False
    )
    for name, model, x in (("cnn", cnn, random.random((3, 6, 6, 1))), ("pfn", pfn(), jets[1])):
        model.save(tmp_path / f"{name}.keras")
        np.savez(tmp_path / name, x=x, output=model.predict(x))
    script = """
import keras, numpy as np
def check(model, name):
    saved = np.load(name + ".npz")
    np.testing.assert_allclose(model.predict(saved["x"]), saved["output"], atol=1e-5)
check(keras.saving.load_model("cnn.keras"), "cnn")  # without hepnets
import hepnets
check(hepnets.load_model("pfn.keras"), "pfn")
check(keras.saving.load_model("pfn.keras"), "pfn")
"""
    quick = os.environ | {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=quick, check=False)
    assert done.returncode == 0
