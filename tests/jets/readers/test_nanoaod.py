import awkward as ak
import numpy as np
import pytest
import uproot

from hepnets.jets import read
from hepnets.jets.inspection import describe
from hepnets.jets.readers import sources
from hepnets.jets.readers.request import Request


def test_a_jet_without_stored_constituents_keeps_its_row_and_is_no_error(sample):
    columns = sample.nanoaod_columns()
    is_stored = columns["FatJetPFCand_jetIdx"] != 1
    for name in ("FatJetPFCand_jetIdx", "FatJetPFCand_pfCandIdx"):
        columns[name] = columns[name][is_stored]
    columns["FatJet_mass"] = sample.by_event(np.array([1, np.nan, 1, 1, 1, 1]))
    path = sample.root(Events=columns)
    (block,) = sources(path, target="FatJet_mass")[0].screened()
    ((cut, rows, _),) = block.left_out
    assert (len(block.rows), block.faults) == (6, [])
    assert (cut, rows.tolist()) == ("has stored constituents", [1])
    assert block.entries.tolist() == [0, 0, 2, 2, 2, 3]
    with pytest.warns(match="left out 1 "):
        assert read(path, label="FatJet_hadronFlavour").origins.row.tolist() == [0, 2, 3, 4, 5]
    assert dict(describe(path)[0].rows)["Left out"].startswith("1 ")


def test_the_sum_of_weights_is_that_before_any_skim(sample):
    runs = {"genEventSumw": np.array([100.0, 20.5])}
    path = sample.root(Events=sample.nanoaod_columns(), Runs=runs)
    for weight, expected in ((None, 120.5), ("event", None), ("none", None)):
        with Request(weight=weight).open(path) as layout:
            assert (layout.events, layout.sum_of_weights()) == (4, expected)
    with Request().open(sample.nanoaod()) as layout:
        assert layout.sum_of_weights() is None
    with Request().open(sample.npz()) as layout:
        assert layout.events is None


def test_published_nanoaod_agrees_with_a_plain_loop(reference):
    path = reference / "jets" / "nano_tt_v15.root"
    names = ["FatJet_pt", "FatJetPFCand_jetIdx", "FatJetPFCand_pfCandIdx", "PFCand_pt"]
    with uproot.open(path) as file:
        events = file["Events"].arrays(names).tolist()
    expected = [
        [e["PFCand_pt"][i] for j, i in zip(e[names[1]], e[names[2]], strict=True) if j == jet]
        for e in events
        for jet in range(len(e["FatJet_pt"]))
    ]
    jets = read(path)
    assert (len(jets), jets.unstored.sum()) == (64, 2)
    assert ak.unflatten(jets.pt_gev, jets.counts).tolist() == expected
