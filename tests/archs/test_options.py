import keras
import numpy as np
import pytest
from scipy.signal import correlate2d

from hepnets import InputError
from hepnets.archs import CNN, DNN, PFN, ArchBase


def test_modules_are_where_energyflow_has_them():
    from hepnets.archs import archbase, cnn, dnn, efn

    assert (archbase.ArchBase, cnn.CNN, dnn.DNN, efn.PFN) == (ArchBase, CNN, DNN, PFN)
    with pytest.raises(TypeError, match="abstract"):
        ArchBase()


def test_defaults(pfn):
    model = pfn()
    assert (model.loss, model.metrics) == ("categorical_crossentropy", ["accuracy"])
    assert isinstance(model.optimizer, keras.optimizers.Adam)
    assert model.modelcheck_opts == {"save_best_only": True, "verbose": 1}
    assert model.earlystop_opts == {"restore_best_weights": True, "verbose": 1}
    assert isinstance(model.get_layer("tdist_0").kernel_initializer, keras.initializers.HeUniform)
    assert model.count_params() == (2 * 6 + 6) + (6 * 5 + 5) + (5 * 4 + 4) + (4 * 2 + 2)


def test_later_dictionaries_and_keywords_win():
    given = {"input_dim": 3, "dense_sizes": [2], "output_dim": 5}
    model = DNN(given, {"dense_sizes": [7], "output_dim": 4}, output_dim=3, summary=False)
    assert [w.shape for w in model.get_weights()[::2]] == [(3, 7), (7, 3)]
    assert given == {"input_dim": 3, "dense_sizes": [2], "output_dim": 5}


def test_former_names():
    model = PFN(input_dim=2, ppm_sizes=[3], dense_sizes=[4], dense_dropouts=0.5, summary=False)
    assert (model.Phi_sizes, model.F_sizes) == ([3], [4])
    assert model.get_layer("dense_0_dropout").rate == 0.5
    cnn = CNN(input_shape=(3, 3, 1), filter_sizes=2, num_filters=1, padding="same", summary=False)
    assert cnn.paddings == cnn.get_layer("conv2d_0").padding == "same"


def test_global_features_from_a_positional_dict():
    options = {"input_dim": 2, "Phi_sizes": [3], "F_sizes": [4], "num_global_features": 5}
    model = PFN(options, summary=False)
    assert model.get_layer("dense_0").kernel.shape == (8, 4)
    assert model.predict([np.ones((3, 4, 2)), np.ones((3, 5))]).shape == (3, 2)


def test_layer_names(efn):
    model = efn(latent_dropout=0.1, F_dropouts=0.1, num_global_features=1)
    names = [layer.name for layer in model.layers if not layer.name.startswith("activation")]
    assert (
        " ".join(names)
        == "mask tdist_0 tdist_1 sum sum_dropout concat dense_0 dense_0_dropout output"
    )
    assert (len(model.Phi), len(model.latent), len(model.F)) == (4, 2, 3)
    assert "tdist_0" not in [layer.name for layer in efn(name_layers=False).layers]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Phi_sizes": (3, 3, 3), "Phi_acts": ["relu", "tanh"]}, "Phi_acts has 2 entries for 3"),
        ({"F_dropout": 0.1}, "did you mean 'F_dropouts'"),
        ({"Phi_acts": "leakyrelu"}, "did you mean 'LeakyReLU'"),
        ({"earlystop_opts": {"moniter": "loss"}}, "did you mean 'monitor'"),
        ({"output_dim": 1, "loss": "mse"}, "softmax over output_dim=1"),
        ({"output_dim": 1, "output_act": "sigmoid"}, "needs an output_dim of at least 2"),
        ({"F_sizes": (4, 0)}, "F_sizes must be a positive whole number"),
        ({"F_dropouts": 1.5}, "F_dropouts must be"),
        ({"ppm_acts": "relu", "Phi_acts": "tanh"}, "give only one"),
    ],
)
def test_mistakes_are_named(pfn, options, message):
    with pytest.raises(InputError, match=message):
        pfn(**options)


def test_a_missing_hyperparameter_is_named():
    with pytest.raises(InputError, match="'dense_sizes' is required"):
        DNN(input_dim=2)


def test_one_entry_broadcasts_and_surplus_warns(pfn):
    assert len(pfn(Phi_acts=["tanh"]).Phi) == 4
    with pytest.warns(UserWarning, match="F_acts has 2 entries for 1"):
        pfn(F_acts=["relu", "tanh"])


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("LeakyReLU", lambda x: np.where(x > 0, x, 0.3 * x)),
        ("PReLU", lambda x: np.maximum(x, 0)),
        ("ThresholdedReLU", lambda x: x * (x > 1)),
    ],
)
def test_advanced_activations_in_every_position(pfn, jets, name, function):
    model = pfn(Phi_acts=name, F_acts=name, output_act=name, loss="mse")
    _, x, _ = jets

    def dense(values, layer):
        kernel, bias = model.get_layer(layer).get_weights()
        return function(values @ kernel + bias)

    phi = dense(dense(3 * x, "tdist_0"), "tdist_1") * x.any(axis=-1, keepdims=True)
    expected = dense(dense(phi.sum(axis=1), "dense_0"), "output")
    np.testing.assert_allclose(model.predict(3 * x), expected, rtol=1e-4, atol=1e-4)


def test_layers_that_share_an_initialiser_start_differently(dnn):
    model = dnn(dense_sizes=(3, 3), k_inits=keras.initializers.HeNormal())
    assert not np.array_equal(model.get_weights()[0], model.get_weights()[2])


def test_l2_penalises_kernels_and_biases(pfn, jets):
    _, x, y = jets
    plain, penalised = pfn(), pfn(Phi_l2_regs=0.1, F_l2_regs=0.2)
    weights = [w + 0.1 for w in plain.get_weights()]
    plain.set_weights(weights)
    penalised.set_weights(weights)
    squares = [np.sum(w**2) for w in weights]
    extra = penalised.evaluate(x, y, verbose=0)[0] - plain.evaluate(x, y, verbose=0)[0]
    assert extra == pytest.approx(0.1 * sum(squares[:4]) + 0.2 * sum(squares[4:6]), rel=1e-3)


def test_channels_first_against_scipy(random):
    options = {"filter_sizes": [3], "num_filters": [1], "pool_sizes": 2, "paddings": "same"}
    model = CNN(options, input_shape=(2, 6, 6), data_format="channels_first", summary=False)
    images = random.normal(size=(4, 2, 6, 6))
    kernel, _, dense, _ = model.get_weights()
    maps = np.array(
        [sum(correlate2d(im[c], kernel[..., c, 0], "same") for c in range(2)) for im in images]
    )
    pooled = np.maximum(maps, 0).reshape(4, 3, 2, 3, 2).max(axis=(2, 4))
    logits = model.predict(images, logits=True)
    np.testing.assert_allclose(logits, pooled.reshape(4, 9) @ dense, atol=1e-5)
    losses = model.fit(images, [0, 1, 0, 1], epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_a_cnn_that_runs_out_of_pixels():
    with pytest.raises(InputError, match="conv2d_1 needs 4×4 pixels but gets 3×3"):
        CNN(input_shape=(9, 9, 1), filter_sizes=[4, 4], num_filters=[2, 2], pool_sizes=2)


def test_summary_and_compile(dnn, rows, capsys):
    model = dnn(compile=False, loss="mse", output_dim=1, output_act="linear")
    with pytest.raises(InputError, match="compile"):
        model.fit(*rows)
    model.compile(optimizer="sgd")
    model.summary()
    assert "dense_0" in capsys.readouterr().out
    assert (model.loss, type(model.optimizer)) == ("mse", keras.optimizers.SGD)


def test_without_phi_the_inputs_themselves_are_summed(efn, jets):
    z, angles, labels = jets
    model = efn(Phi_sizes=[], F_sizes=[])
    model.fit([z, angles], labels, verbose=0)
    kernel, bias = model.get_weights()
    expected = np.einsum("js,jsf->jf", z, angles) @ kernel + bias
    np.testing.assert_allclose(model.predict([z, angles], logits=True), expected, atol=1e-5)


def test_a_loss_and_metrics_under_their_keras_2_names(dnn, rows):
    x, y = rows[0], np.eye(2)[rows[1]]
    model = dnn(loss="logcosh", metrics=["ce", "logcosh"])
    output = model.predict(x)
    log_cosh, cross_entropy = np.log(np.cosh(output - y)).mean(), -np.log(output[y == 1]).mean()
    expected = {"loss": log_cosh, "logcosh": log_cosh, "ce": cross_entropy}
    assert model.evaluate(x, y, verbose=0, return_dict=True) == pytest.approx(expected, rel=1e-4)
