import awkward as ak
import jax
import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import hepnets
from hepnets import InputError
from hepnets.archs import EFN


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5)


@pytest.fixture(scope="module")
def shared_efn():
    return EFN(input_dim=2, Phi_sizes=(6, 5), F_sizes=(4,), Phi_acts="tanh", summary=False)


def random_jets(seed):
    random = np.random.default_rng(seed)
    z = random.uniform(0, 0.1, (64, 30)) * (random.random((64, 30)) < 0.7)
    return random, z, random.normal(size=(64, 30, 2))


@given(st.integers(0, 2**16), st.sampled_from([0, 1, 200]))
def test_order_and_padding_do_not_matter(shared_efn, seed, padding):
    random, z, angles = random_jets(seed)
    order = random.permutation(30 + padding)
    moved = [np.pad(z, [(0, 0), (0, padding)]), np.pad(angles, [(0, 0), (0, padding), (0, 0)])]
    close(shared_efn.predict([part[:, order] for part in moved]), shared_efn.predict([z, angles]))


@given(st.integers(0, 2**16))
def test_efn_is_infrared_and_collinear_safe(shared_efn, seed):
    random, z, angles = random_jets(seed)
    share = random.random(z.shape)
    split = [np.hstack([share * z, (1 - share) * z]), np.hstack([angles, angles])]
    soft = [np.hstack([z, 1e-9 * share]), np.hstack([angles, 5 * angles])]
    for changed in (split, soft):
        close(shared_efn.predict(changed), shared_efn.predict([z, angles]))


def test_every_form_of_input_agrees(pfn, efn, jets):
    z, angles, _ = jets
    real = z > 0
    lists = [[jet[keep] for jet, keep in zip(part, real, strict=True)] for part in (z, angles)]
    junk = np.where(real[..., None], angles, np.nan)
    masked = [np.ma.array(z + ~real, mask=~real), np.ma.masked_invalid(junk)]
    objects = [np.array(part, dtype=object) for part in lists]
    particles, energies = pfn(), efn()
    for form in (lists, objects, [ak.Array(part) for part in lists], masked):
        close(energies.predict(form), energies.predict([z, angles]))
        close(particles.predict(form[1]), particles.predict(angles))
    records = ak.zip({"y": ak.Array(lists[1])[..., 0], "phi": ak.Array(lists[1])[..., 1]})
    for form in (records, [angles], {"input": angles}):
        close(particles.predict(form), particles.model.predict_on_batch(angles))


def test_an_empty_jet_gives_f_of_zero(pfn, random):
    model = pfn()
    model.set_weights([random.normal(size=w.shape) for w in model.get_weights()])
    *_, bias, kernel, last_bias = model.get_weights()
    expected = softmax(np.maximum(bias, 0) @ kernel + last_bias)
    for empty in (np.zeros((1, 7, 2)), np.zeros((1, 0, 2)), [[]], np.zeros((100, 7, 2))):
        close(model.predict(empty)[0], expected)
    assert model.predict(np.zeros((0, 7, 2))).shape == (0, 2)


def test_nan_in_padding_changes_no_training_step(efn, pfn, jets):
    z, angles, y = jets
    junk = np.where(z[..., None] > 0, angles, np.nan)
    small = {"Phi_sizes": (3, 3), "F_sizes": (), "optimizer": "sgd"}
    energies, particles, for_nan = efn(**small), pfn(**small), pfn(**small, mask_val=np.nan)
    for case in (
        [(energies, [z, angles]), (energies, [z, junk])],
        [(particles, angles), (for_nan, junk)],
    ):
        start, outputs = case[0][0].get_weights(), []
        for model, x in case:
            model.set_weights(start)
            model.fit(x, y, batch_size=40, shuffle=False, verbose=0)
            outputs.append(model.predict(x))
        assert np.isfinite(outputs).all()
        close(*outputs)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_bad_particle_is_located(pfn, efn, jets, value):
    z, angles, _ = jets
    angles[5, 0, 1] = value
    with pytest.raises(InputError, match=r"x\[5, 0, 1\].*particle 0 of jet 5"):
        pfn().predict(angles)
    with pytest.raises(InputError, match=r"phats\[5, 0, 1\]"):
        efn().predict([list(z), list(angles)])


def test_inputs_that_do_not_fit(pfn, efn, jets):
    z, angles, _ = jets
    with pytest.raises(InputError, match=r"expected \(jets, particles, 2\)"):
        pfn().predict(np.ones((4, 5, 3)))
    with pytest.raises(InputError, match="list of 2 inputs"):
        efn().predict(angles)
    with pytest.raises(InputError, match="same jets and slots"):
        efn().predict([z[:, :9], angles])
    with pytest.raises(InputError, match="jet 1 has 2 particles in phats, but 3 in zs"):
        efn().predict([[[1], [1, 1, 1]], [[[0, 1]], [[0, 1], [1, 1]]]])
    with pytest.raises(InputError, match="partly masked"):
        pfn().predict(np.ma.masked_greater(angles, 0.2))


def test_logits_stay_exact_where_probabilities_saturate(pfn, jets):
    model, x = pfn(), 1000 * jets[1]
    logits = model.predict(x, logits=True)
    close(softmax(logits, axis=1), model.predict(x))
    assert np.abs(logits[:, 1] - logits[:, 0]).max() > 100


def test_batches_of_any_multiplicity_compile_once(pfn, jets, caplog):
    _, x, y = jets

    def batches(widths):
        return ((x[:, :width], y) for width in widths)

    model = pfn()
    model.fit(batches([50]), steps_per_epoch=1, verbose=0)
    with jax.log_compiles():
        model.fit(batches([12, 31, 45]), steps_per_epoch=3, verbose=0)
    assert "train_step" not in caplog.text


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_composed_model_keeps_its_weights_tied(pfn, efn, jets, tmp_path, suffix):
    z, x, y = jets
    one, two = pfn(name_layers=False), efn(name_layers=False)
    by_hand = keras.layers.Dot(1)([one.weights, one.Phi[-1]])
    joined = keras.layers.Concatenate()([one.latent[-1], two.F[-1], by_hand])
    head = keras.layers.Dense(2, activation="softmax")(joined)
    keras.Model(one.inputs + two.inputs, [head, by_hand, one.latent[0]]).save(
        tmp_path / f"m{suffix}"
    )

    loaded = hepnets.load_model(tmp_path / f"m{suffix}")
    assert len(loaded.weights) == 4 + 6 + 2
    loaded.compile("sgd", ["categorical_crossentropy", None, None])
    loaded.fit([x, z, x], [y, None, None], batch_size=48, verbose=0)
    _, summed_by_hand, latent = loaded.predict_on_batch([x, z, x])
    np.testing.assert_allclose(summed_by_hand, latent, atol=1e-4)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_one_model_applied_to_two_jets(pfn, jets, tmp_path, suffix):
    model, x = pfn(), jets[1]
    pair = [keras.Input((None, 2)), keras.Input((None, 2))]
    keras.Model(pair, keras.layers.Add()(list(map(model.model, pair)))).save(
        tmp_path / f"m{suffix}"
    )
    loaded = hepnets.load_model(tmp_path / f"m{suffix}")
    assert loaded.count_params() == model.count_params()
    close(loaded.predict_on_batch([x, x[::-1]]), model.predict(x) + model.predict(x[::-1]))


def test_phi_needs_only_the_angles(efn, jets):
    model, x = efn(), jets[1]
    kernel, bias = model.get_layer("tdist_0").get_weights()
    for tensor in (model.Phi[0], model.get_layer("tdist_0").output):
        close(keras.Model(model.inputs[1], tensor).predict_on_batch(x), x @ kernel + bias)


def test_the_tensors_of_f_follow_an_activation_that_layers_share(pfn, jets):
    model, x = pfn(F_sizes=(4, 4), F_acts=keras.layers.LeakyReLU(0.5)), jets[1][:2, :3]
    assert len(model.F) == 4
    *_, before, after = keras.Model(model.inputs, model.F).predict_on_batch([x])
    close(after, np.maximum(before, before / 2))
    kernel, bias = model.get_layer("output").get_weights()
    close(model.predict(x, logits=True), after @ kernel + bias)


def test_a_frozen_phi_layer_stays(pfn, jets):
    model = pfn(Phi_acts="tanh")
    before = model.predict(jets[1]), model.get_weights()
    model.get_layer("tdist_0").trainable = False
    close(model.predict(jets[1]), before[0])
    model.compile()
    model.fit(*jets[1:], verbose=0)
    assert np.array_equal(model.get_weights()[0], before[1][0])
    assert not np.array_equal(model.get_weights()[2], before[1][2])


@pytest.mark.parametrize(
    "layer", [keras.layers.BatchNormalization, lambda: keras.layers.Dropout(0.1)]
)
def test_layers_with_state_train_in_phi(pfn, jets, layer):
    model = pfn(Phi_acts=[layer(), "tanh"])
    losses = model.fit(*jets[1:], batch_size=48, epochs=20, verbose=0).history["loss"]
    assert min(losses) < losses[0]
