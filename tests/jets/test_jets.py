from dataclasses import replace

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepnets import InputError
from hepnets.jets import Jets
from hepnets.jets.particles import PARTICLE_TYPES

pt_lists = st.lists(st.lists(st.integers(1, 8), max_size=6), min_size=1, max_size=8)


def jets_of(pts, **more):
    doubled = [[2 * pt for pt in jet] for jet in pts]
    return Jets.from_arrays(pts, pts, pts, particle_features={"doubled": doubled}, **more)


def lists(jets):
    assert np.array_equal(jets.particle_features["doubled"], 2 * jets.pt_gev)
    return ak.unflatten(jets.pt_gev, jets.counts).tolist()


def test_padded_masked_awkward_and_listed_arrays_agree():
    padded = np.array([[3.0, 0, 1], [0, 0, 0], [0, 2, 0]])
    masked = np.ma.masked_invalid(np.where(padded, padded, np.nan))
    listed = [[3, 1], [], [2]]
    for pt in (padded, masked, ak.Array(padded), ak.Array(listed), listed):
        jets = Jets.from_arrays(pt, pt, pt)
        assert (jets.offsets.tolist(), jets.phi.tolist()) == ([0, 2, 2, 3], [3, 1, 2])


@given(pt_lists, st.data())
def test_selecting_and_padding_rows_is_like_indexing_a_list(pts, data):
    jets = jets_of(pts, weights=np.arange(len(pts)))
    indices = st.lists(st.integers(-len(pts), len(pts) - 1)).map(lambda i: np.array(i, int))
    masks = st.lists(st.booleans(), min_size=len(pts), max_size=len(pts)).map(np.array)
    rows = data.draw(st.slices(len(pts)) | indices | masks)
    chosen = np.arange(len(pts))[rows].tolist()
    assert lists(jets[rows]) == [pts[row] for row in chosen]
    assert jets[rows].weights.tolist() == jets[rows].origins.row.tolist() == chosen
    padded = jets.pad([jets.phi, jets.pt_gev], rows, slots=7)[..., 1]
    assert padded.tolist() == [(pts[row] + [0] * 7)[:7] for row in chosen]


def test_padding_never_cuts():
    jets = jets_of([[1, 2, 3]])
    with pytest.raises(InputError, match="3 particles, which do not fit 2 slots"):
        jets.pad([jets.pt_gev], slots=2)


@given(pt_lists, pt_lists)
def test_concatenation_matches_classes_by_name(first, second):
    parts = [jets_of(pts, labels=[name] * len(pts)) for pts, name in ((first, "b"), (second, "a"))]
    jets = Jets.concatenate(parts)
    assert lists(jets) == first + second
    assert [jets.class_names[i] for i in jets.labels] == ["b"] * len(first) + ["a"] * len(second)


@given(pt_lists, st.integers(1, 4))
def test_hardest_keeps_the_leading_particles_in_order(pts, count):
    places = [sorted(sorted(range(len(jet)), key=lambda i: -jet[i])[:count]) for jet in pts]
    expected = [[jet[i] for i in kept] for jet, kept in zip(pts, places, strict=True)]
    assert lists(jets_of(pts).hardest(count)) == expected


def test_relabelling_goes_by_name_and_never_guesses():
    numbered = jets_of([[1], [2]], labels=[1, 0])
    named = replace(numbered, class_names=("QCD", "top"))
    assert named.with_classes(["Top", "W", "qcd"]).labels.tolist() == [0, 2]
    assert named.with_classes(["0", "1"]).labels.tolist() == [1, 0]
    assert numbered.with_classes(["gluon", "quark"]).labels.tolist() == [1, 0]
    with pytest.raises(InputError, match="row 0: the class '1' is not one of top, qcd"):
        numbered.with_classes(["top", "qcd"])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"labels": [0]}, "one value for each of 2 jets"),
        ({"labels": [[1, 0], [1, 1]]}, "row 1: the label is not exactly one"),
        ({"labels": [0, 2], "class_names": ["a", "b"]}, "row 1: the label"),
        ({"weights": ["a", "b"]}, "must hold numbers"),
        ({"targets": {"mass": [1, np.inf]}}, "row 1: mass is NaN or infinite"),
    ],
)
def test_bad_truth_is_named(more, message):
    with pytest.raises(InputError, match=message):
        jets_of([[1], [2]], **more)


def test_rare_particles_get_the_type_that_a_detector_would_give():
    types = {3222: "hadron+", 3312: "hadron-", 3122: "neutral hadron", 14: "other", 0: "other"}
    ones = np.ones((1, len(types)))
    jets = Jets.from_arrays(ones, ones, ones, np.array([list(types)]))
    assert [PARTICLE_TYPES[kind] for kind in jets.particle_type] == list(types.values())


def test_an_unknown_array_is_named():
    with pytest.raises(InputError, match="did you mean 'labels'"):
        jets_of([[1]], label=[0])
