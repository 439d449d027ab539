import jax
import keras
import numpy as np
import pytest

from hepnets.archs import CNN, EFN, PFN
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.taggers.flow import EVERY_FEATURE, flow
from hepnets.layers.precision import bfloat16_products

SIZES = {"Phi_sizes": (8, 9), "F_sizes": (10,), "summary": False}


def products(model, x):
    """The precision of each product's factors, by the width of its output."""
    found = {}

    def visit(jaxpr):
        for equation in jaxpr.eqns:
            if equation.primitive.name in ("dot_general", "conv_general_dilated"):
                found[equation.outvars[0].aval.shape[-1]] = equation.invars[0].aval.dtype.name
            for inner in jax.extend.core.jaxprs_in_params(equation.params):
                visit(inner)

    visit(jax.make_jaxpr(lambda x: model(x))(x).jaxpr)
    return found


def test_hidden_products_are_lowered_and_the_saved_model_is_not(tmp_path):
    pfn, x = PFN(SIZES, input_dim=3), np.ones((2, 5, 3), "f")
    with bfloat16_products(pfn.model):
        assert products(pfn.model, x) == {
            8: "bfloat16",
            9: "bfloat16",
            10: "bfloat16",
            2: "float32",
        }
        pfn.save(tmp_path / "pfn.keras")
    for model in (pfn.model, keras.saving.load_model(tmp_path / "pfn.keras")):
        assert set(products(model, x).values()) == {"float32"}


def test_the_layer_that_reads_the_inputs_is_not_lowered():
    cnn = CNN(input_shape=(8, 8, 1), filter_sizes=(3, 3), num_filters=(4, 5), summary=False)
    with bfloat16_products(cnn.model):
        found = products(cnn.model, np.ones((2, 8, 8, 1), "f"))
    assert found == {4: "float32", 5: "bfloat16", 2: "float32"}


def test_flow_trains_in_bfloat16_to_nearly_the_same_loss():
    jets = read(DEMO_SAMPLE)[:64]
    body = flow(jets, context_layers=1, augment=False)
    model = keras.Model(body.input, keras.layers.Dense(1)(body.output))
    model.compile("sgd", "mse")
    x = EVERY_FEATURE.named_for(jets).batches(jets)(slice(None))
    exact = model.test_on_batch(x, jets.labels)
    with bfloat16_products(model):
        rounded = model.train_on_batch(x, jets.labels)
    assert rounded != exact and rounded == pytest.approx(exact, rel=0.1)
    assert all(w.dtype == np.float32 and np.isfinite(w).all() for w in model.get_weights())


def test_mixed_policy_keeps_masks_sums_and_outputs_in_float32():
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        efn = EFN(SIZES, input_dim=2, mask_val=-999.0)
    finally:
        keras.config.set_dtype_policy("float32")
    # In bfloat16 the padding would be -1000, and a running sum would stop at 256 terms.
    zs, phats = np.full((4, 1024), 1e-3, "f"), np.ones((4, 1024, 2), "f")
    zs[:, 1000:] = -999
    assert products(efn.model, [zs, phats])[9] == "bfloat16"
    latent = keras.Model(efn.inputs, efn.latent[0])
    one = latent([np.ones((1, 1), "f"), phats[:1, :1]])
    np.testing.assert_allclose(latent([zs, phats])[:1], one, rtol=1e-2, atol=1e-2)
    assert efn.predict([zs, phats]).dtype == np.float32
    assert np.isfinite(efn.fit([zs, phats], [0, 1, 0, 1], verbose=0).history["loss"])
