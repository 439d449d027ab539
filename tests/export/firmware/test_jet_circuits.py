"""The symmetries of the jet students, which must hold whatever their weights and widths."""

import numpy as np
import pytest

pytest.importorskip("hgq")

import keras

from hepnets.errors import InputError
from hepnets.export.firmware.logic import exact_outputs, simulate, traced
from hepnets.export.firmware.words import stimuli
from hepnets.jets import Jets
from hepnets.jets.firmware import circuits as jet_circuits
from hepnets.jets.firmware.ports import JetPorts

PORTS = JetPorts(["gluon", "quark", "top"], particles=5)


@pytest.fixture(scope="module", params=["pfn", "efn"])
def circuit(request):
    keras.utils.set_random_seed(1)
    model = getattr(jet_circuits, request.param)(PORTS, phi_sizes=[4, 3], f_sizes=[5]).model
    random = np.random.default_rng(1)
    for weight in model.trainable_weights:  # uneven widths, as after a training
        if weight.name in ("f", "bias"):
            weight.assign_add(random.uniform(-1, 1, weight.shape))
    return model, traced(model)


@pytest.fixture(scope="module")
def slots(some_jets):
    return stimuli(PORTS.inputs, PORTS.encode(some_jets), 2000).reshape(-1, 5, 3)


def outputs(circuit, slots):
    return simulate(circuit[1], slots.reshape(len(slots), -1))


def test_the_order_of_the_slots_does_not_matter(circuit, slots):
    expected = outputs(circuit, slots)
    assert len(np.unique(expected)) > 20
    for order in ([1, 2, 3, 4, 0], [1, 0, 2, 3, 4]):  # together these give every permutation
        np.testing.assert_array_equal(outputs(circuit, slots[:, order]), expected)


def test_an_empty_slot_has_no_effect(circuit, slots):
    empty = slots[:, :, :1] == 0
    assert (slots * empty).any()
    np.testing.assert_array_equal(outputs(circuit, slots * ~empty), outputs(circuit, slots))


def test_the_graph_equals_the_keras_model(circuit, slots):
    expected = exact_outputs(circuit[0], slots.reshape(len(slots), -1))
    np.testing.assert_array_equal(outputs(circuit, slots), expected)


def test_words_of_a_jet_by_hand():
    pt, rapidity, phi = [[1, 3], [0, 0], [7, 0]], [[1.4, 1], [0, 0], [2, 0]], [[3.1, -3.1]] * 3
    words = PORTS.encode(Jets.from_arrays(*map(np.array, (pt, rapidity, phi)))).reshape(3, 5, 3)
    # The two particles lie 0.0832 apart in φ, across the seam.
    assert words[0, :2].tolist() == [[384, -13, 3], [128, 38, -8]]
    assert words[2, 0].tolist() == [511, 0, 0]
    assert not (words[0, 2:].any() or words[1].any() or words[2, 1:].any())


def test_words_depend_neither_on_the_order_in_the_file_nor_on_padding(some_jets):
    padded = some_jets.pad([np.ceil(some_jets.pt_gev / 20), some_jets.rapidity, some_jets.phi])
    wider = np.pad(padded, ((0, 0), (0, 9), (0, 0)))
    shuffled = np.random.default_rng(0).permutation(wider, axis=1)
    first, second = (Jets.from_arrays(*x.transpose(2, 0, 1)) for x in (padded, shuffled))
    np.testing.assert_array_equal(PORTS.encode(first), PORTS.encode(second))


def test_a_layer_that_cannot_be_converted_is_named():
    words = keras.Input((3,))
    model = keras.Model(words, keras.layers.LayerNormalization(name="culprit")(words))
    with pytest.raises(InputError, match=r"'culprit' \(LayerNormalization\)"):
        traced(model)
