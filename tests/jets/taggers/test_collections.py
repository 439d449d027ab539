"""Further collections of a jet, such as its secondary vertices, as inputs."""

from dataclasses import replace

import keras
import numpy as np
import pytest

from hepnets import InputError, define_model
from hepnets.data.ragged import offsets_of, spread
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.quantities import quantities
from hepnets.jets.taggers import MODELS, JetInputs, Tagger, TrainingOptions
from hepnets.layers.sets import ParticleSum
from hepnets.workflows.ranges import RangeCheck


def with_vertices(jets, counts, **features):
    columns = {f"SV.{name}": np.float32(values) for name, values in features.items()}
    return replace(jets, collection_offsets={"SV": offsets_of(counts)}, collection_features=columns)


@pytest.fixture(scope="module")
def jets():
    """Light jets have no vertex. The heavier ones lie further out in b jets, nearer in c jets."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 1500).astype(np.int32)
    counts = random.integers(1, 5, 1500) * (labels > 0)
    is_heavy = random.random(counts.sum()) < 0.5
    is_far = is_heavy == np.repeat(labels == 2, counts)
    mass, dxy = (random.lognormal(2 * flags, 0.3) for flags in (is_heavy, is_far))
    jets = replace(
        read(DEMO_SAMPLE)[:1500].hardest(8), labels=labels, class_names=("light", "c", "b")
    )
    return with_vertices(jets, counts, mass=mass, dxy=dxy / 100)


@pytest.fixture(scope="module")
def tagger(jets, tmp_path_factory):
    tagger = Tagger.build("flow", jets[:1000])
    tagger.fit(jets[:1000], jets[1000:1200], TrainingOptions(8, batch_size=100, progress=False))
    tagger.save(folder := tmp_path_factory.mktemp("tagger"))
    return Tagger.load(folder)


def test_flow_learns_what_only_single_objects_show(tagger, jets):
    assert tagger.features == ["particle_type", "SV.mass", "SV.dxy"]
    assert tagger.evaluate(jets[1200:])["accuracy"] > 0.95


def test_neither_the_order_of_the_objects_nor_the_padding_matters(tagger, jets):
    some = jets[:60]
    offsets, features = some.collection_offsets["SV"], some.collection_features
    order = np.lexsort((-np.arange(offsets[-1]), spread(np.arange(len(some)), offsets)))
    turned = replace(some, collection_features={n: v[order] for n, v in features.items()})
    crowded = with_vertices(jets[:1], np.array([20]), mass=np.ones(20), dxy=np.ones(20))
    scores = tagger.predict(type(jets).concatenate([turned, crowded]))["score_2"]
    np.testing.assert_allclose(scores[:-1], tagger.predict(some)["score_2"], atol=1e-5)


def test_an_object_of_zeros_is_an_object(tagger, jets):
    twins = with_vertices(jets[[0, 0]], np.array([0, 1]), mass=[0], dxy=[0])
    assert abs(np.diff(tagger.predict(twins)["score_0"])) > 0.1


def test_batches_have_one_shape_whatever_their_jets(tagger, jets):
    batch = tagger.inputs.batches(jets)
    assert {batch(np.array([row]))["SV"].shape for row in range(20)} == {(1, 8, 3)}


def test_missing_features_and_other_units_are_refused(tagger, jets):
    with pytest.raises(InputError, match=r"lacks SV\.mass, SV\.dxy, which the flow model needs"):
        tagger.predict(replace(jets, collection_offsets={}, collection_features={}))
    check, features = RangeCheck(quantities, tagger.inputs.needs), jets.collection_features
    in_mev = replace(jets, collection_features=features | {"SV.mass": 1000 * features["SV.mass"]})
    with pytest.raises(InputError, match=r"SV\.mass is typically"):
        check.refuse_other_units(in_mev, check.ranges(jets))


def test_a_model_of_ones_own_may_take_a_collection_alone(jets):
    inputs = JetInputs(collection_features=["SV.mass"])

    def counting(sample):
        given = inputs.placeholders(sample)
        phi = ParticleSum([keras.layers.Dense(4, "tanh")])
        return keras.Model(given, phi(given["SV"][..., 1:], given["SV"][..., 0]))

    define_model("counting", counting, inputs=inputs)
    try:
        tagger = Tagger.build("counting", jets)
        tagger.fit(jets, jets, TrainingOptions(2, progress=False))
    finally:
        del MODELS["counting"]
    scores, is_light = tagger.predict(jets)["score_0"], jets.labels == 0
    assert scores[is_light].min() > scores[~is_light].max()
