"""Classes and regression targets in one model."""

from dataclasses import replace

import numpy as np
import pytest

from hepnets import InputError, define_model
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.features import observables
from hepnets.jets.taggers import MODELS, RECIPE, Tagger, TrainingOptions, networks


def scaled(jets, factors):
    return replace(jets, pt_gev=jets.pt_gev * np.repeat(np.float32(factors), jets.counts))


@pytest.fixture(scope="module")
def jets():
    """Quarks and gluons whose pT alone would tell them apart, and is the target."""
    random = np.random.default_rng(0)
    jets = read(DEMO_SAMPLE)
    jets = jets[random.permutation(len(jets))[:2000]]
    jets = scaled(jets, random.uniform(0.5, 1, len(jets)) + jets.labels)
    return replace(jets, targets={"pt": observables(jets, ["pt_gev"])["pt_gev"].astype(float)})


def test_both_heads_learn_and_survive_saving(jets, tmp_path):
    tagger = Tagger.build("flow", jets[:1500])
    tagger.fit(jets[:1500], jets[1500:], TrainingOptions(6, batch_size=100, progress=False))
    tagger.save(tmp_path)
    columns, test = Tagger.load(tmp_path).predict(jets[1500:]), jets[1500:]
    assert list(columns) == ["score_0", "score_1", "predicted_pt"]
    assert 0.72 < ((columns["score_1"] > 0.5) == test.labels).mean() < 0.9
    assert np.std(columns["predicted_pt"] - test.targets["pt"]) < 0.3 * test.targets["pt"].std()


@pytest.mark.parametrize("model", ["efn", "cnn", "linear"])
def test_only_the_targets_are_told_the_pt(jets, model):
    tagger, random = Tagger.build(model, jets[:64]), np.random.default_rng(0)
    weights = tagger.network.get_weights()
    tagger.network.set_weights([w + random.normal(0, 0.05, w.shape) for w in weights])
    # A mass would follow the pT, so `linear` gets jets of one particle.
    some = jets[:8].hardest(1) if model == "linear" else jets[:8]
    before, after = tagger.predict(some), tagger.predict(scaled(some, [2] * 8))
    np.testing.assert_allclose(after["score_1"], before["score_1"], atol=1e-5)
    assert np.abs(after["predicted_pt"] - before["predicted_pt"]).min() > 0.01


def test_a_recipes_one_loss_cannot_serve_both_heads(jets):
    recipe = replace(RECIPE, loss="mae")
    define_model(
        "mae", lambda sample: networks.dnn(sample), inputs=networks.WHOLE_JETS, recipe=recipe
    )
    try:
        with pytest.raises(InputError, match="one under 'classes' and one under 'targets'"):
            Tagger.build("mae", jets).fit(jets, jets)
    finally:
        del MODELS["mae"]
