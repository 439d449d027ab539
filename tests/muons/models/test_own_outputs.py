"""A network of one's own that names its outputs."""

import keras
import numpy as np
import pytest

from hepnets import InputError, Recipe, define_model
from hepnets.muons import models, simulate
from hepnets.training.definitions import DEFINED

TRACKS = simulate(64, seed=5)
INPUTS = models.TrackInputs()


def built(outputs, loss, train=TRACKS):
    def builder(sample):
        given = INPUTS.placeholders(sample)
        head = keras.layers.Dense(1, name="pt")(keras.layers.Flatten()(given["hits"]))
        return keras.Model(given, outputs(head))

    define_model("own", builder, inputs=INPUTS, recipe=Recipe(loss=loss))
    try:
        return models.build("own", train)
    finally:
        del DEFINED["muons"]["own"]


def with_head(head):
    return {"pt": head[:, 0], "head": head}


def test_it_makes_no_guess_for_stations_that_training_never_saw():
    seen = TRACKS.combination == TRACKS.combination[0]
    pt = built(with_head, {"head": "mse"}, TRACKS[seen]).predict(TRACKS)["pt"]
    assert not seen.all()
    np.testing.assert_array_equal(np.isfinite(pt), seen)


@pytest.mark.parametrize(
    ("outputs", "loss", "message"),
    [
        (lambda head: {"pt_head": head}, None, "must give 'pt'"),
        (lambda head: {"pt": head, "pt_head": head}, None, r"the shape \(tracks,\)"),
        (with_head, None, r"a dict by its heads, \['head'\]"),
        (with_head, {"pt": "mse"}, r"a dict by its heads, \['head'\]"),
        (lambda head: head, "mse", r"a dict by its heads, \['mixture'\]"),
    ],
)
def test_what_could_not_be_trained_is_refused(outputs, loss, message):
    with pytest.raises(InputError, match=message):
        built(outputs, loss)
