"""What the architectures guarantee, whatever their weights: so the weights here are random."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from hepnets.jets import DEMO_SAMPLE, Jets, read
from hepnets.jets.features import centred
from hepnets.jets.taggers import MODELS, Tagger
from hepnets.layers.sets.geometry import CentredParticles

SMALL = {"phi_sizes": [16, 16], "f_sizes": [16]}
SETTINGS = {
    "flow": {**SMALL, "context_layers": 1},
    "flow-safe": {**SMALL, "context_layers": 2},
    **dict.fromkeys(["pfn", "pfn-id", "efn"], SMALL),
}


@cache
def sample():
    jets = read(DEMO_SAMPLE)
    few = jets[(jets.counts > 32) & (jets.counts < 60)]
    return few[:: len(few) // 64][:64]


@cache
def random_tagger(model):
    tagger = Tagger.build(model, sample(), **SETTINGS.get(model, {}))
    random = np.random.default_rng(0)
    shapes = [weights.shape for weights in tagger.network.get_weights()]
    tagger.network.set_weights([random.normal(0, (2 / shape[0]) ** 0.5, shape) for shape in shapes])
    return tagger


def log_odds(model, jets):
    scores = random_tagger(model).predict(jets)
    return np.log(scores["score_1"] / scores["score_0"])


def changed(change):
    """The sample, with `change` applied to each jet's (particles, 4) array."""
    jets = sample()
    columns = np.column_stack([jets.pt_gev, jets.rapidity, jets.phi, jets.pdg_id])
    parts = [change(jet) for jet in np.split(columns, jets.offsets[1:-1])]
    return Jets.from_arrays(*([part[:, column] for part in parts] for column in range(4)))


def change_in_output(model, change):
    """The largest shift of the output, in units of its spread between jets."""
    before = log_odds(model, sample())
    shifts = np.abs(log_odds(model, changed(change)) - before) / before.std()
    return shifts.max()


def onto_the_seam(jet):
    phi = jet[:, 2] - jet[jet[:, 0].argmax(), 2] + np.pi - 0.01
    return np.column_stack([jet[:, 0], jet[:, 1] + 0.5, np.angle(np.exp(1j * phi)), jet[:, 3]])[
        ::-1
    ]


def split_collinearly(jet):
    hardest = np.argsort(-jet[:, 0])[:4]
    parts = jet[hardest] * [0.45, 1, 1, 1]
    jet = jet.copy()
    jet[hardest, 0] *= 0.55
    return np.vstack([jet, parts])


def add_soft_particles(jet):
    places = [[0.02, 0.01], [-0.3, 0.2], [1.0, -1.0], [0.0, np.pi]]
    return np.vstack([jet, [[1e-9, *(jet[0, 1:3] + place), 22] for place in places]])


@pytest.mark.parametrize("model", MODELS)
def test_no_rotation_boost_or_reordering_changes_a_score(model):
    assert change_in_output(model, onto_the_seam) < 2e-3


@pytest.mark.parametrize("change", [split_collinearly, add_soft_particles])
def test_infrared_and_collinear_safety(change):
    assert change_in_output("flow-safe", change) < 1e-3
    assert change_in_output("efn", change) < 1e-3
    assert change_in_output("flow", change) > 0.1, "the test must be able to fail"


def test_a_crowded_jet_is_not_cut_and_disturbs_no_other():
    def crowd(jet):
        is_first = np.array_equal(jet[:, 0], sample()[0].pt_gev)
        return np.repeat(jet, 30, axis=0) / [30, 1, 1, 1] if is_first else jet

    assert changed(crowd).counts[0] > 900
    assert change_in_output("flow-safe", crowd) < 1e-3


@pytest.mark.parametrize("model", MODELS)
def test_empty_and_single_particle_jets_get_finite_scores(model):
    keep = np.arange(len(sample().pt_gev)) >= sample().offsets[2] - 1
    jets = sample().with_particles(keep)
    assert list(jets.counts[:2]) == [0, 1]
    assert np.isfinite(log_odds(model, jets)).all()


@pytest.mark.parametrize("model", ["flow-safe", "pfn-id", "efn", "cnn"])
def test_a_saved_tagger_gives_the_same_scores(model, tmp_path):
    random_tagger(model).save(tmp_path)
    loaded = Tagger.load(tmp_path).predict(sample())
    np.testing.assert_array_equal(
        loaded["score_1"], random_tagger(model).predict(sample())["score_1"]
    )


def test_the_centring_layer_agrees_with_the_host():
    jets = changed(onto_the_seam)
    ours = np.asarray(CentredParticles()(jets.pad([jets.pt_gev, jets.rapidity, jets.phi])))
    expected = jets.pad(centred(jets))
    real = expected[..., 0] > 0
    np.testing.assert_allclose(ours[real], expected[real], atol=2e-6)


@pytest.mark.parametrize("model", ["flow", "pfn-id"])
def test_a_missing_feature_is_named(model):
    with pytest.raises(
        ValueError, match=f"lacks (pdg_id|particle_type), which the {model} model needs"
    ):
        random_tagger(model).predict(replace(sample(), pdg_id=None, particle_type=None))
