import tomllib

import awkward as ak
import numpy as np
import pytest

from hepnets import InputError
from hepnets.jets import read
from hepnets.jets.inspection import describe

ROLES = ("pt", "eta", "phi", "mass")


def lines(tables):
    return [" ".join(row) for table in tables for row in (table.header, *table.rows, table.notes)]


@pytest.fixture
def whole_events(sample):
    """A generator's record, which lies all over the detector."""
    random, counts = np.random.default_rng(0), [30] * 6
    ranges = {"pt": (1, 50), "eta": (-4, 4), "phi": (-3, 3), "mass": (0, 1), "pdgId": (22, 22)}
    return {f"Gen_{n}": ak.unflatten(random.uniform(*r, 180), counts) for n, r in ranges.items()}


def test_no_mapping_is_offered_whose_jets_are_unphysical(sample, whole_events):
    lone = {f"Muon_{role}": getattr(sample.p, role)[:, :1] for role in ROLES}
    huge = {f"Big_{role}": getattr(sample.p, role) for role in ROLES[:3]}
    huge["Big_pt"] = huge["Big_pt"] * 1e6
    refusals = describe(sample.root(Events=whole_events | lone | huge))[-1]
    assert refusals.title.startswith("No mapping")
    for (line,), reason in zip(
        refusals.rows, ("whole event", "under 3", "even in MeV"), strict=True
    ):
        assert reason in line


def test_the_suggestion_passes_over_what_does_not_read_and_finds_the_unit(sample, whole_events):
    in_mev, _ = sample.in_mev(ROLES)
    truth = {"class_score": sample.labels + 0.5, "label": sample.labels, "w": np.full(6, np.nan)}
    path = sample.root(Events=whole_events | in_mev | truth)
    jets = read(path, mapping=tomllib.loads("\n".join(line for (line,) in describe(path)[-1].rows)))
    sample.assert_matches(jets)
    assert (jets.labels.tolist(), jets.weights) == (sample.labels.tolist(), None)


def test_a_selection_is_counted_and_the_rest_described(sample):
    facts, classes, *_ = describe(sample.npz(), select="multiplicity > 5 and y == 1")
    assert dict(facts.rows)["Left out"] == "3 fail 'multiplicity > 5'; 1 fail 'y == 1'"
    assert classes.rows == [("quark", "2", "100.0%")]


@pytest.mark.parametrize("is_known", [True, False])
def test_many_columns_are_summed_up_and_can_be_searched(sample, is_known):
    many = {f"HLT_{a}{b}": np.arange(6) for a in "abcdefghij" for b in "abcdefghij"}
    own = sample.jetclass_columns() if is_known else sample.in_mev(ROLES)[0]
    path = sample.parquet(own | many)
    assert len(lines(describe(path))) < 50
    assert describe(path, columns="hlt_ja")[0].rows == [("HLT_ja", "int64")]
    assert len(describe(path, columns="*")[0].rows) == len(own | many)
    with pytest.raises(InputError, match="no column matches 'L1'"):
        describe(path, columns="L1")


@pytest.mark.parametrize(
    "name", ["JetClassII_example.parquet", "nano_tt_v15.root", "pfnano.root", "delphes.root"]
)
def test_published_files_fit_two_screens(reference, name):
    assert len(lines(describe(reference / "jets" / name))) < 80
