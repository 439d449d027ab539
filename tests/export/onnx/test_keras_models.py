import keras
import numpy as np
import pytest
from keras import layers, ops

from hepnets import InputError
from hepnets.archs import CNN, DNN, EFN, PFN, LinearClassifier
from hepnets.export import to_onnx

SETS = {"Phi_sizes": (8, 8), "F_sizes": (8,), "summary": False, "compile": False}
IMAGES = {"filter_sizes": (3, 2), "num_filters": (4, 4), "summary": False, "compile": False}


def rows(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def padded(*shape, value=0.0):
    """The first jet is empty, and the second has one particle."""
    values = rows(*shape)
    values[0], values[1, 1:] = value, value
    return values


def biased(arch):
    """Untrained biases are zero, which would hide any mistake in them."""
    arch.model.set_weights([w + 0.1 * rows(*w.shape) for w in arch.model.get_weights()])
    return arch


def on_rows(*stack, shape=(4,)):
    return keras.Sequential([keras.Input(shape, name="x"), *stack])


@pytest.mark.parametrize("mask_val", [0.0, -999.0, np.nan])
def test_pfn_takes_any_number_of_jets_and_slots(exported, mask_val):
    pfn = PFN(input_dim=3, mask_val=mask_val, Phi_acts=["PReLU", "gelu"], F_dropouts=0.2, **SETS)
    run = exported(biased(pfn))
    assert f"all {mask_val:g} is padding" in run.inputs["input"]["description"]
    x = padded(5, 70, 3, value=mask_val)
    expected = pfn.predict(x)
    np.testing.assert_allclose(run(x)["output"], expected, atol=1e-5)
    np.testing.assert_allclose(run(x[1:2, :1])["output"], expected[1:2], atol=1e-5)
    np.testing.assert_allclose(run(x[:1, :0])["output"], expected[:1], atol=1e-5)


def test_efn_inputs_share_their_particle_axis(exported):
    efn = EFN(input_dim=2, num_global_features=3, **SETS)
    run, x = exported(biased(efn)), [padded(4, 9), rows(4, 9, 2), rows(4, 3)]
    assert [one.shape for one in run.session.get_inputs()] == [
        ["batch", "particles"],
        ["batch", "particles", 2],
        ["batch", 3],
    ]
    np.testing.assert_allclose(run(*x)["output"], efn.predict(x), atol=1e-5)


def test_composed_sets_may_differ_in_length(exported):
    pfn, efn = (kind(input_dim=2, name_layers=False, **SETS) for kind in (PFN, EFN))
    score = layers.Dense(1)(layers.concatenate([pfn.F[-1], efn.latent[0]]))
    model = keras.Model([*pfn.inputs, *efn.inputs], {"score": score, "filters": efn.Phi[-1]})
    x = [padded(3, 4, 2), padded(3, 11), rows(3, 11, 2)]
    results, expected = exported(model)(*x), model.predict_on_batch(x)
    for name in ("score", "filters"):
        np.testing.assert_allclose(results[name], expected[name], atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"input_shape": (11, 9, 2), "pool_sizes": (2, 0), "conv_dropouts": 0.1},
        {"input_shape": (2, 9, 9), "pool_sizes": 2, "paddings": "same"}
        | {"data_format": "channels_first"},
    ],
)
def test_cnn(exported, options):
    cnn, x = biased(CNN(**options, **IMAGES)), rows(3, *options["input_shape"])
    np.testing.assert_allclose(exported(cnn)(x)["output"], cnn.predict(x), atol=1e-5)


def test_stock_layers(exported):
    model = on_rows(
        layers.SeparableConv2D(4, 3, strides=2, padding="same", activation="selu"),
        layers.BatchNormalization(moving_mean_initializer="ones"),
        layers.MaxPooling2D(3, strides=1, padding="same"),
        layers.AveragePooling2D(3, strides=2, padding="same"),
        layers.Reshape((9, 4)),
        layers.Conv1D(4, 2, dilation_rate=2, activation="mish"),
        layers.LayerNormalization(),
        layers.GlobalAveragePooling1D(),
        shape=(12, 12, 2),
    )
    x = rows(3, 12, 12, 2)
    np.testing.assert_allclose(exported(model)(x)["output"], model.predict_on_batch(x), atol=1e-5)


def test_attention_over_particles(exported):
    particles = keras.Input((None, 4))
    attended = layers.MultiHeadAttention(2, 3)(particles, particles)
    model, x = keras.Model(particles, ops.mean(attended, axis=1)), rows(2, 7, 4)
    np.testing.assert_allclose(exported(model)(x)["output"], model.predict_on_batch(x), atol=1e-5)


def test_the_file_suits_old_runtimes_and_its_vectors_replay(exported, tmp_path):
    import onnx

    dnn, x = DNN(input_dim=2, dense_sizes=(8,), summary=False), rows(7, 2)
    run = exported(dnn, examples=x, columns={"input": {"mass": "GeV", "width": ""}})
    assert (run.inputs["input"]["columns"], run.inputs["input"]["units"]) == (
        ["mass", "width"],
        ["GeV", ""],
    )
    model = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version == 7
    assert [(one.domain, one.version) for one in model.opset_import] == [("", 13)]
    vectors = np.load(tmp_path / "model.vectors.npz")
    np.testing.assert_array_equal(vectors["input"], x)
    np.testing.assert_allclose(vectors["output"], dnn.predict(x), atol=1e-6)
    np.testing.assert_allclose(run(x)["output"], vectors["output"], atol=1e-6)


class TwoFaced(layers.Layer):
    """Differs by `offset` when the batch size is open, as it is in an export alone."""

    def __init__(self, offset):
        super().__init__()
        self.offset = offset

    def call(self, x):
        return x if isinstance(x.shape[0], int) else x + self.offset


class Looping(layers.Layer):
    def call(self, x):
        return ops.stack([x[row] for row in range(x.shape[0])])

    def compute_output_shape(self, shape):
        return shape


def nested(layer):
    return on_rows(layers.Dense(4), keras.Sequential([layer]), layers.Dense(1), shape=(3, 4))


REFUSED = {
    "output of test vector .* in ONNX Runtime, but": lambda: on_rows(TwoFaced(2e-4)),
    "is nan in ONNX Runtime": lambda: on_rows(TwoFaced(np.nan)),
    "never finite": lambda: on_rows(layers.Lambda(lambda x: ops.log(x - 1))),
    "layer 'memory' cannot be converted": lambda: nested(layers.SimpleRNN(2, name="memory")),
    "layer 'loop' cannot be converted": lambda: nested(Looping(name="loop")),
    "does not know its inputs": lambda: keras.Sequential([layers.Dense(1)]),
    "LinearClassifier is no neural": LinearClassifier,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_leaves_the_folder_as_it_was(tmp_path, message):
    (tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(InputError, match=message):
        to_onnx(REFUSED[message](), tmp_path / "model.onnx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"examples": rows(3, 5)}, r"shape \(3, 5\); expected \(None, 4\)"),
        ({"examples": {"y": rows(3, 4)}}, r"each of \['x'\]"),
        ({"examples": rows(0, 4)}, "not 0"),
        ({"columns": {"y": {}}}, "unknown input 'y'"),
        ({"columns": {"x": {"pt": "GeV"}}}, "must map 4 names"),
    ],
)
def test_bad_arguments(exported, options, message):
    with pytest.raises(InputError, match=message):
        exported(on_rows(layers.Dense(1)), **options)
