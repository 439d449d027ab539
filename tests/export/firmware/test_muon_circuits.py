"""The muon students' fixed logic, against plain integer arithmetic. Their weights are random."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

pytest.importorskip("hgq")

import keras

from hepnets import muons
from hepnets.errors import InputError
from hepnets.export.firmware.logic import exact_outputs, simulate, traced
from hepnets.export.firmware.words import limits, stimuli
from hepnets.muons.alignment.offsets import SHAPE, Alignment
from hepnets.muons.firmware import circuits
from hepnets.muons.firmware.features import Track
from hepnets.muons.firmware.ports import HITS, MuonPorts
from hepnets.muons.firmware.stations import Stations
from hepnets.muons.tracks import MASK, PHI, RING

ALIGNMENT = Alignment(np.random.default_rng(0).normal(0, 4, SHAPE))
STUDY = MuonPorts([c for c in range(32) if c.bit_count() >= 2])
TRIGGER = MuonPorts(
    [c for c in range(16) if c.bit_count() >= 2], "trigger", ALIGNMENT.terms.tolist(), dxy=True
)
SMALL = {
    "compact": (TRIGGER, {"widths": [6]}),
    "gnn": (STUDY, {"message_width": 2, "node_width": 2, "widths": [3]}),
}


@pytest.fixture(scope="module")
def samples(tracks):
    return {"study": tracks[:1000], "trigger": muons.simulate(1000, seed=1, detector="run2")}


def vectors(ports, samples):
    return stimuli(ports.inputs, ports.encode(samples[ports.words]), 4000)


@pytest.fixture(scope="module", params=SMALL)
def circuit(request, samples):
    keras.utils.set_random_seed(1)
    ports, settings = SMALL[request.param]
    built = getattr(circuits, request.param)(ports, **settings)
    return built, traced(built.model), ports, vectors(ports, samples)


def field(ports, name):
    """The columns of one word of every hit."""
    names = [word.name for word in ports.inputs]
    return [names.index(f"{hit}_{name}") for hit in HITS[ports.words]]


def values_of(inputs, signals, words):
    return exact_outputs(keras.Model(inputs, [wires.tensor() for wires in signals]), words)


def test_features_saturate_at_the_corners_and_never_wrap(samples):
    track, words = Track.from_ports(STUDY), vectors(STUDY, samples).astype(int)
    features = [*track.of_pairs, *track.of_stations, *track.of_track]
    signals = [track.mirrored, *(wires for wires, _ in features)]
    mirrored, d_phi, d_theta, bends, *flags, theta_feature, is_me11a = values_of(
        track.stations.words, signals, words
    )

    def of_stations(name):
        slots, has_me11 = words[:, field(STUDY, name)], words[:, 0] == 1
        return np.column_stack([np.where(has_me11, slots[:, 0], slots[:, 1]), slots[:, 2:]])

    valid, phi, theta, bend, ring, front = map(
        of_stations, ("valid", "phi", "theta", "bend", "ring", "front")
    )
    inner, outer = np.transpose(list(combinations(range(4), 2)))
    both, sense = valid[:, inner] * valid[:, outer], 1 - 2 * mirrored
    difference = both * (phi[:, outer] - phi[:, inner])
    assert np.abs(difference).max() == 8191
    expected = np.arcsinh(difference.clip(-512, 511) / 8)
    np.testing.assert_allclose(sense * d_phi, expected, atol=1 / 32)
    expected = np.arcsinh((valid * bend).clip(-64, 63) / 4)
    np.testing.assert_allclose(sense * bends, expected, atol=1 / 32)
    expected = both * (theta[:, outer] - theta[:, inner]).clip(-16, 15)
    np.testing.assert_array_equal(4 * d_theta, expected)
    assert (d_phi.sum(axis=1) >= 0).all()
    np.testing.assert_array_equal(flags, [valid, valid * front, valid * np.isin(ring, (2, 3))])
    np.testing.assert_array_equal(is_me11a[:, 0], valid[:, 0] * (ring[:, 0] == 4))
    first = theta[np.arange(len(words)), 1 + valid[:, 1:].argmax(axis=1)] * valid[:, 1:].any(axis=1)
    np.testing.assert_array_equal(32 * (theta_feature[:, 0] + 1), first)


def test_the_circuit_subtracts_the_teachers_offsets_and_marks_rpcs(samples):
    tracks, hits = samples["trigger"], Stations.from_ports(TRIGGER)
    signals = [hits.valid, hits.phi, hits.ring]
    valid, phi, ring = values_of(hits.words, signals, TRIGGER.encode(tracks))
    slots = ALIGNMENT.corrected(tracks).hits[:, :5]
    me1 = np.where(slots[:, :1, MASK:] == 0, slots[:, :1], slots[:, 1:2])
    expected = np.concatenate([me1, slots[:, 2:]], axis=1)
    np.testing.assert_array_equal(valid, 1 - expected[..., MASK])
    np.testing.assert_array_equal(valid * ring, expected[..., RING])
    assert set(ring[valid == 1]) >= {0, 1, 2, 4}
    error = (phi - expected[..., PHI])[valid == 1]
    assert error.std() < 0.6
    assert np.abs(error).max() < 3


def test_output_words_follow_the_network(circuit):
    built, logic, ports, words = circuit
    head = exact_outputs(keras.Model(built.model.input, built.head), words)
    (output, logit, *dxy, mirrored), columns = head.T, ports.decode(simulate(logic, words))
    measured = words[:, field(ports, "valid")].sum(axis=1) >= 2
    expected = np.exp2(output.astype(float) + 3).clip(1, 255)[measured]
    pt_word = columns["pt_word"]
    np.testing.assert_allclose((pt_word[measured] - 1) / 2, expected, rtol=0.012, atol=0.25)
    assert not pt_word[~measured].any()
    assert len(np.unique(pt_word)) > 20
    np.testing.assert_array_equal(columns["charge_word"], (logit < 0) != mirrored)
    assert len(dxy) == ports.dxy
    for own in dxy:
        expected = (32 * own * (1 - 2 * mirrored)).clip(-127, 127)
        np.testing.assert_allclose(columns["dxy_word"], expected, atol=0.5)


def test_a_huge_network_output_gives_the_ends_of_the_pt_word(samples):
    built = circuits.compact(STUDY, widths=[2])
    last = [layer for layer in built.model.layers if layer.trainable_weights][-1]
    last.kernel.assign(np.zeros(last.kernel.shape))
    for log_pt, word in ((1000, 511), (5, 511), (-1000, 3)):
        last.bias.assign([log_pt, 0])
        assert set(exact_outputs(built.model, STUDY.encode(samples["study"]))[:, 1]) == {word}


def test_every_activation_saturates(circuit):
    quantisers = [
        quantiser
        for layer in circuit[0].model.layers
        if getattr(layer, "enable_iq", False)
        for quantiser in getattr(layer.iq, "quantizers", [layer.iq])
    ]
    assert {quantiser.quantizer.overflow_mode for quantiser in quantisers} == {"SAT"}


def test_words_of_an_invalid_station_have_no_effect(circuit):
    _, logic, ports, words = circuit
    lowest, highest = limits(ports.inputs)
    noise = np.random.default_rng(0).integers(lowest, highest + 1, words.shape)
    changed, valid = words.copy(), words[:, field(ports, "valid")]
    for name in {word.name.partition("_")[2] for word in ports.inputs} - {"valid", ""}:
        columns = field(ports, name)
        changed[:, columns] = np.where(valid, words[:, columns], noise[:, columns])
    assert (changed != words).any(axis=1).mean() > 0.4
    np.testing.assert_array_equal(simulate(logic, changed), simulate(logic, words))


def test_the_graph_equals_the_keras_model(circuit):
    built, logic, _, words = circuit
    np.testing.assert_array_equal(simulate(logic, words), exact_outputs(built.model, words))


def test_the_studys_words_are_its_hits(tracks):
    words = STUDY.encode(tracks).reshape(-1, 5, 6)
    np.testing.assert_array_equal(words[..., 0], 1 - tracks.hits[:, :5, MASK])
    np.testing.assert_allclose(words[..., 1:], tracks.hits[:, :5, [0, 1, 2, 4, 5]], atol=0.5)


def test_the_triggers_words_pass_unchanged(samples):
    tracks = samples["trigger"]
    words = TRIGGER.encode(tracks)
    for station, slots in enumerate(([0, 1, 5], [2, 6], [3, 7], [4, 8])):
        own = words[:, 7 * station : 7 * station + 7]
        there = 1 - tracks.hits[:, slots, MASK]
        summed = tracks.hits[:, slots][..., [0, 1, 2, 4, 5]].sum(axis=1)
        expected = np.column_stack([there.sum(axis=1), summed, there[:, -1]])
        np.testing.assert_array_equal(own, expected)
        assert own[:, -1].any()
    np.testing.assert_array_equal(words[:, -2:].T, [tracks.endcap == -1, tracks.sector])


def test_tracks_of_the_other_kind_are_refused(samples):
    with pytest.raises(InputError, match="has the trigger's φ and bend"):
        STUDY.encode(samples["trigger"])
    with pytest.raises(InputError, match="has the study's φ and bend"):
        TRIGGER.encode(samples["study"])
    with pytest.raises(InputError, match="no endcap and sector"):
        TRIGGER.encode(replace(samples["trigger"], sector=None))
