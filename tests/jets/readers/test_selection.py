"""The sample has six jets in four events of 2, 0, 3 and 1, with the weights 1, 2, −3 and 4."""

import awkward as ak
import numpy as np
import pytest

from hepnets import jets
from hepnets.errors import InputError
from hepnets.jets.inspection import describe

FLAVOUR = "FatJet_hadronFlavour"


def rows(found):
    return found.origins.row.tolist()


def test_cuts_take_jet_columns_event_columns_and_observables(sample):
    path, pt = sample.pfnano(), ak.to_numpy(ak.sum(sample.p.pt, axis=1))
    found = jets.read(path, select="FatJet_pt > 50 and event != 73", keep="event")
    assert rows(found) == [row for row in np.flatnonzero(pt > 50) if row < 5]
    assert list(found.kept) == ["event"]
    # An observable is of the whole jet, whatever is cut from it afterwards.
    assert rows(jets.read(path, select="5 < multiplicity <= 9", max_particles=2)) == [4, 5]
    assert len(jets.read(path, select="none")) == 6


def test_a_bad_value_matters_only_in_a_selected_jet(sample):
    path = sample.npz(y=np.array([0, 1, np.nan, 0, 1, 0]))
    assert rows(jets.read(path, select="multiplicity > 1")) == [0, 1, 4, 5]
    with pytest.raises(InputError, match="row 2: the label"):
        jets.read(path, select="multiplicity > 0")


def test_a_broken_jet_is_not_lost_to_a_cut_on_what_it_breaks(sample):
    with np.load(sample.npz()) as saved:
        particles = saved["X"]
    particles[1, 0, 0] = np.nan
    with pytest.raises(InputError, match="row 1: a particle's pT is NaN"):
        jets.read(sample.npz(X=particles), select="pt_gev > 1")


def test_a_class_has_cuts_of_its_own(sample):
    assert rows(jets.read(sample.npz(), select={"Quark": "multiplicity > 5"})) == [0, 1, 3, 4, 5]
    with pytest.raises(InputError, match="did you mean 'quark'"):
        jets.read(sample.npz(), select="qark: multiplicity > 5")


def test_a_class_that_the_cuts_empty_is_no_class(sample, monkeypatch):
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 1)
    path = sample.npz(y=np.array([0, 4, 21, 4, 0, 5]))
    for found in (jets.read(path, select="y < 5"), jets.stream(path, select="y < 5").load()):
        assert (found.class_names, found.labels.tolist()) == (("0", "4"), [0, 1, 1, 0])


def test_inspect_counts_the_selected_jets(sample):
    facts = dict(describe(sample.pfnano(), select="event < 73")[0].rows)
    assert (facts["Jets"], facts["Left out"], facts["Particles"]) == (
        "6",
        "1 fail 'event < 73'",
        "27",
    )


def test_only_a_class_s_own_files_need_its_truth(sample):
    columns = sample.pfnano_columns()
    without = sample.root("qcd.root", Events={n: v for n, v in columns.items() if n != FLAVOUR})
    classes = {"qcd": without, "top": sample.pfnano()}
    found = jets.read(classes=classes, select=["event > 70", f"top: {FLAVOUR} == 5"])
    assert (rows(found), found.labels.tolist()) == ([2, 3, 4, 5, 2, 4], [0, 0, 0, 0, 1, 1])


def test_cuts_divide_one_file_among_classes(sample):
    classes = dict.fromkeys(["light", "b"], sample.pfnano())
    select = {"b": f"{FLAVOUR} == 5", "light": f"{FLAVOUR} == 0 and event < 73"}
    found = jets.read(classes=classes, select=select)
    assert (rows(found), found.labels.tolist()) == ([0, 1, 2, 3, 4], sample.labels[:5].tolist())
    with pytest.raises(InputError, match="row 1: the jet passes the selections of several"):
        jets.read(classes=classes, select=select | {"light": "event < 73"})
    with pytest.raises(InputError, match="needs a selection of its own"):
        jets.read(classes=classes, select={"b": select["b"]})


def test_the_cut_flow_counts_each_jet_under_its_first_cut(sample, monkeypatch):
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 1)
    stream = jets.stream(sample.pfnano(), label=FLAVOUR, select="event < 73 and multiplicity > 4")
    assert rows(stream.load()) == [0, 1, 4]
    assert stream.cut_flow == {
        "read": {"0": [3, 1 - 3 + 4], "5": [3, 1 - 3 - 3]},
        "has stored constituents": {},
        "event < 73": {"0": [1, 4]},
        "multiplicity > 4": {"0": [1, -3], "5": [1, -3]},
    }


def test_mistakes_are_named(sample):
    with pytest.raises(InputError, match="did you mean 'FatJet_pt'"):
        jets.read(sample.pfnano(), select="FatJet_Pt > 1")
    with pytest.raises(InputError, match="PFCands_pt must have one value a jet"):
        jets.read(sample.pfnano(), select="PFCands_pt > 1")
    with pytest.raises(InputError, match="are left: 2 fail 'event > 70'; 4 fail 'event < 0'"):
        jets.read(sample.pfnano(), select="event > 70 and event < 0")


def test_spectators_are_columns_or_observables(sample):
    found = jets.read(sample.pfnano(), spectators=[FLAVOUR, "multiplicity"])
    assert found.spectators[FLAVOUR].tolist() == (5 * sample.labels).tolist()
    assert found.spectators["multiplicity"].tolist() == ak.num(sample.p).tolist()
    assert found.kept == {} and FLAVOUR not in found.feature_names


def test_classes_and_targets_are_read_together(sample):
    found = jets.read(classes={"top": sample.pfnano()}, target="FatJet_pt")
    assert (found.class_names, list(found.targets)) == (("top",), ["FatJet_pt"])
    assert jets.read(sample.jetclass_root(), target="label_Hbb").labels is None


def test_a_sample_s_events_add_up_to_its_cross_section(sample):
    columns = sample.pfnano_columns()
    sample.root("a_1.root", Events=columns)
    sample.root("a_2.root", Events=columns | {"genWeight": np.full(4, 2.0)})
    sample.root("b.root", Events=columns, Runs={"genEventSumw": np.array([30.0, 70.0])})
    files, pb = sample.folder / "*.root", {"a_*.root": 24, f"../{sample.folder.name}/b.root": 50}
    found = jets.read(files, cross_sections=pb, select="event > 70")
    own = np.array([-3, -3, -3, 4])  # the event without jets and the unselected one count too
    assert found.weights == pytest.approx([*own * 24 / 12, *[2 * 24 / 12] * 4, *own * 50 / 100])
    unweighted = jets.read(files, cross_sections=pb, weight="none")
    assert unweighted.weights == pytest.approx([24 / 8] * 12 + [50 / 4] * 6)


def test_an_event_with_a_row_for_each_jet_counts_once(sample, monkeypatch):
    monkeypatch.setattr("hepnets.data.blocks.BLOCK_BYTES", 1)
    path = sample.npz(event=np.array([7, 7, 8, 8, 8, 9]), weight=np.array([1, 1, 2, 2, 2, 5.0]))
    assert jets.read(path, cross_sections={"*": 16}).weights.tolist() == [2, 2, 4, 4, 4, 10]


@pytest.mark.parametrize(
    ("pb", "message"),
    [
        ({"other.npz": 1}, "has no cross section"),
        ({"*.npz": 1, "qg*": 2}, "of both"),
        ({"qg.npz": -1}, "must be a positive number"),
    ],
)
def test_every_file_has_one_cross_section(sample, pb, message):
    with pytest.raises(InputError, match=message):
        jets.read(sample.npz(), cross_sections=pb)
