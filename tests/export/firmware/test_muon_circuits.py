"""The muon students' fixed logic, against plain integer arithmetic. Their weights are random."""

from itertools import combinations

import numpy as np
import pytest

pytest.importorskip("hgq")

import keras

from hepnets.export.firmware.logic import exact_outputs, simulate, traced
from hepnets.export.firmware.words import limits, stimuli
from hepnets.muons.firmware import circuits as muon_circuits
from hepnets.muons.firmware.ports import MuonPorts

PORTS = MuonPorts(known=[c for c in range(32) if c.bit_count() >= 2])
SMALL = {"compact": {"widths": [6]}, "gnn": {"message_width": 2, "node_width": 2, "widths": [3]}}


@pytest.fixture(scope="module")
def words(tracks):
    return stimuli(PORTS.inputs, PORTS.encode(tracks[:1000]), 4000)


@pytest.fixture(scope="module", params=SMALL)
def circuit(request):
    keras.utils.set_random_seed(1)
    built = getattr(muon_circuits, request.param)(PORTS, **SMALL[request.param])
    return built, traced(built.model)


def by_field(words):
    """Views (rows, slots) of valid, phi, theta, bend, ring and front."""
    return words.reshape(len(words), 5, 6).transpose(2, 0, 1)


def test_features_saturate_at_the_corners_and_never_wrap(words):
    track = muon_circuits.Track.from_ports()
    features = [*track.of_pairs, track.of_slots[0], track.theta]
    signals = [track.mirrored, *(wires for wires, _ in features)]
    model = keras.Model(track.words, [wires.tensor() for wires in signals])
    mirrored, d_phi, d_theta, bends, theta_feature = exact_outputs(model, words)

    valid, phi, theta, bend, _, _ = by_field(words.astype(int))
    inner, outer = np.transpose([pair for pair in combinations(range(5), 2) if pair != (0, 1)])
    both, sense = valid[:, inner] * valid[:, outer], 1 - 2 * mirrored
    difference = both * (phi[:, outer] - phi[:, inner])
    assert np.abs(difference).max() == 8191
    expected = np.arcsinh((difference // 2 * 2).clip(-512, 510) / 16)
    np.testing.assert_allclose(sense * d_phi, expected, atol=1 / 32)
    np.testing.assert_allclose(
        sense * bends, np.arcsinh((valid * bend).clip(-64, 63) / 4), atol=1 / 32
    )
    np.testing.assert_array_equal(4 * d_theta, both * (theta[:, outer] - theta[:, inner]))
    assert (d_phi.sum(axis=1) + bends.sum(axis=1) >= 0).all()
    in_me2 = valid[:, 2] == 1
    np.testing.assert_array_equal(32 * (theta_feature[in_me2, 0] + 1), theta[in_me2, 2])


def test_pt_word_follows_the_network_and_saturates(circuit, words):
    built, logic = circuit
    output, logit, mirrored = exact_outputs(keras.Model(built.model.input, built.head), words).T
    negative, pt_word = simulate(logic, words).T
    measured = by_field(words)[0].sum(axis=1) >= 2
    expected = 2 * np.exp2(output.astype(float) + 2).clip(1, 255.5)
    np.testing.assert_allclose(pt_word[measured], expected[measured], rtol=0.012, atol=0.5)
    assert not pt_word[~measured].any()
    assert len(np.unique(pt_word)) > 20
    np.testing.assert_array_equal(negative, (logit < 0) != mirrored)


def test_a_huge_network_output_gives_the_ends_of_the_pt_word(words):
    built = muon_circuits.compact(PORTS, widths=[2])
    last = [layer for layer in built.model.layers if layer.trainable_weights][-1]
    last.kernel.assign(np.zeros(last.kernel.shape))
    measured = words[by_field(words)[0].sum(axis=1) >= 2][:8]
    for log_pt, word in ((1000, 511), (6, 511), (-1000, 2)):
        last.bias.assign([log_pt, 0])
        assert set(exact_outputs(built.model, measured)[:, 1]) == {word}


def test_every_activation_saturates(circuit):
    quantisers = [
        quantiser
        for layer in circuit[0].model.layers
        if getattr(layer, "enable_iq", False)
        for quantiser in getattr(layer.iq, "quantizers", [layer.iq])
    ]
    assert {quantiser.quantizer.overflow_mode for quantiser in quantisers} == {"SAT"}


def test_words_of_an_invalid_station_have_no_effect(circuit, words):
    lowest, highest = limits(PORTS.inputs)
    noise = np.random.default_rng(0).integers(lowest, highest + 1, words.shape)
    by_field(noise)[0] = 0
    changed = np.where(by_field(words)[0].repeat(6, axis=1), words, noise)
    assert (changed != words).any(axis=1).mean() > 0.5
    np.testing.assert_array_equal(simulate(circuit[1], changed), simulate(circuit[1], words))


def test_the_graph_equals_the_keras_model(circuit, words):
    built, logic = circuit
    np.testing.assert_array_equal(simulate(logic, words), exact_outputs(built.model, words))


def test_words_are_the_hits_and_give_the_columns(tracks):
    valid, phi, theta, bend, ring, front = by_field(PORTS.encode(tracks))
    fields = np.stack([phi, theta, bend, ring, front, 1 - valid], axis=2)
    np.testing.assert_allclose(fields, tracks.hits[:, :5, [0, 1, 2, 4, 5, 6]], atol=0.5)
    columns = PORTS.decode(np.array([[0, 44], [1, 511], [1, 0]], np.int16))
    np.testing.assert_array_equal(columns["pt"], [22, 255.5, np.nan])
    np.testing.assert_array_equal(columns["charge"], [1, -1, np.nan])
