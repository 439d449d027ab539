"""Particle types by default, and PDG codes only from data that use them as the training did."""

from dataclasses import replace

import numpy as np
import pytest

from hepnets import InputError
from hepnets.jets import DEMO_SAMPLE, Jets, read
from hepnets.jets.taggers import Tagger

AS_A_DETECTOR = {321: 211, -321: -211, 2212: 211, -2212: -211, 2112: 130, -2112: 130}
SMALL = {"phi_sizes": [8], "f_sizes": [8]}


@pytest.fixture(scope="module")
def jets():
    return read(DEMO_SAMPLE)[:300]


def recoded(jets, change):
    codes = np.vectorize(lambda code: change.get(code, code))(jets.pdg_id)
    padded = jets.pad([jets.pt_gev, jets.rapidity, jets.phi, codes])
    return Jets.from_arrays(*padded.transpose(2, 0, 1), labels=jets.labels)


def shaken(model, jets):
    tagger, random = Tagger.build(model, jets, **SMALL), np.random.default_rng(0)
    network = tagger.network
    network.set_weights([w + random.normal(0, 0.2, w.shape) for w in network.get_weights()])
    return tagger


def test_the_default_model_scores_alike_as_a_detector_sees_the_jets(jets):
    tagger = shaken("flow", jets)
    assert tagger.features == ["particle_type"]
    scores = tagger.predict(jets)["score_1"]
    assert scores.std() > 1e-3
    for change in (AS_A_DETECTOR, {130: 310}):
        np.testing.assert_array_equal(tagger.predict(recoded(jets, change))["score_1"], scores)
    with pytest.raises(InputError, match=r"coded in another way .* name no photon"):
        tagger.predict(recoded(jets, {130: 0, 2112: 0, -2112: 0}))


@pytest.mark.parametrize("model", ["flow", "pfn-id"])
def test_a_model_on_codes_refuses_another_coding(jets, model, tmp_path):
    shaken(model, read(DEMO_SAMPLE, features=["pdg_id"])[:300]).save(tmp_path)
    tagger = Tagger.load(tmp_path)
    assert tagger.features == ["pdg_id"]
    others = read(DEMO_SAMPLE)[300:]
    for count in (1, 2, 5, 20, 100):
        for first in range(0, 2000, 100):
            tagger.inputs.taken(others[first : first + count], model)
    with pytest.raises(InputError, match=r"none has the PDG codes .*321"):
        tagger.predict(recoded(jets, AS_A_DETECTOR))
    with pytest.raises(InputError, match="never saw, such as 111"):
        tagger.predict(Jets.concatenate([jets, recoded(jets, {22: 111})]))

    coarse = shaken(model, replace(recoded(jets, AS_A_DETECTOR), identity="pdg_id"))
    with pytest.raises(InputError, match="never saw"):
        coarse.predict(jets)


@pytest.mark.parametrize("model", ["flow", "pfn-id"])
def test_an_unknown_code_passes_for_no_other_particle(jets, model):
    tagger = shaken(model, replace(jets, identity="pdg_id"))
    codes = [310, *np.unique(jets.pdg_id)]
    alike = [[[5.0, 3.0]] * len(codes), [[0, 0.1]] * len(codes), [[0, 0.1]] * len(codes)]
    scores = tagger.predict(Jets.from_arrays(*alike, [[code, 22] for code in codes]))["score_1"]
    assert np.abs(scores[1:] - scores[0]).min() > 1e-6


def test_codes_that_the_training_has_each_get_a_value(jets):
    tagger = shaken("pfn-id", recoded(jets, {130: 310, 2112: 3122}))
    pair = Jets.from_arrays([[5.0]] * 3, [[0]] * 3, [[0]] * 3, [[310], [3122], [3322]])
    assert len(set(tagger.predict(pair)["score_1"])) == 3


def test_a_class_without_protons_is_no_other_coding(jets):
    """As taus have none."""
    taus = recoded(jets[jets.labels == 1], AS_A_DETECTOR | {11: 0, -11: 0, 130: 0})
    sample = Jets.concatenate([jets[jets.labels == 0], taus[:10]])
    for identity in ("pdg_id", "particle_type"):
        tagger = Tagger.build("flow", replace(sample, identity=identity), **SMALL)
        tagger.inputs.taken(taus[:10], "flow")
