import subprocess
import sys

import numpy as np
import pytest

from hepnets import InputError
from hepnets.jets import read
from hepnets.jets.inspection import describe


def test_files_are_read_in_order_and_rows_remember_their_file(sample):
    paths = [sample.npz("b.npz", y=np.ones(6)), sample.npz("a.npz", y=np.zeros(6))]
    jets = read(paths)
    assert jets.labels.tolist() == [1] * 6 + [0] * 6
    assert jets.origins.name(8) == f"{paths[1]}, row 2"
    assert read(sample.folder / "*.npz").labels.tolist() == [0] * 6 + [1] * 6


def test_one_class_a_file(sample):
    first, second = sample.npz("a1.npz", y=np.full(6, np.nan)), sample.npz("a2.npz", y=None)
    other = sample.npz("b.npz")
    classes = {"top": str(sample.folder / "a*.npz"), "qcd": [other]}
    jets = read(classes=classes)
    assert jets.class_names == ("top", "qcd")
    assert jets.labels.tolist() == [0] * 12 + [1] * 6
    assert read([other, first], classes=classes).labels.tolist() == [1] * 6 + [0] * 6
    with pytest.raises(InputError, match=r"a2\.npz: is given both as top and as qcd"):
        read(classes=classes | {"qcd": [second]})
    with pytest.raises(InputError, match=r"c\.npz: is in none of the classes"):
        read(sample.npz("c.npz"), classes=classes)


def test_numbered_classes_do_not_depend_on_the_order_of_files(sample):
    paths = [sample.npz("a.npz", y=[10, 2] * 3), sample.npz("b.npz", y=[3, 2] * 3)]
    assert read(paths).class_names == read(paths[::-1]).class_names == ("2", "3", "10")
    assert read(paths).labels.tolist() == [2, 0] * 3 + [1, 0] * 3


def test_truth_is_demanded_taken_or_ignored(sample):
    with pytest.raises(InputError, match=r"qg\.npz: has no labels"):
        read(sample.npz(y=None), labelled=True)
    path = sample.npz(y=[0, 1, 0.5, 1, 0, 1])
    with pytest.raises(InputError, match="row 2: the label"):
        read(path)
    assert read(path, labelled=False).labels is None
    jets = read(path, target="y", labelled=True)
    assert jets.labels is None
    assert jets.targets["y"].tolist() == [0, 1, 0.5, 1, 0, 1]


@pytest.mark.parametrize("values", [[3, 4, 5], [0.25, 0.5, 1.0], ["a", "b", "c"]])
def test_split_by_groups_equal_values_across_files(sample, values):
    first = sample.npz("a.npz", key=np.repeat(values[:2], 3))
    second = sample.npz("b.npz", key=np.repeat(values[1:], 3))
    jets = read([first, second], split_by="key", keep="key")
    same = jets.kept["key"][:, None] == jets.kept["key"]
    assert np.array_equal(jets.groups[:, None] == jets.groups, same)


def test_files_with_and_without_event_numbers_mix(sample):
    jets = read([sample.npz("a.npz", event=[1, 1, 1, 2, 2, 2]), sample.npz("b.npz")])
    assert len(np.unique(jets.groups)) == 2 + 6


def test_mismatched_files_are_named_until_the_features_are_chosen(sample):
    paths = [sample.npz(), sample.jetclass_root()]
    with pytest.raises(InputError, match=r"qg\.npz: lacks d0val, which .*jets\.root has"):
        read(paths)
    assert read(paths, features=["particle_type"]).feature_names == ("particle_type",)
    with pytest.raises(InputError, match=r"jets\.root: lacks the feature pdg_id"):
        read(paths, features=["pdg_id"])


def test_particles_are_cut_only_on_request(sample):
    jets = read(sample.npz(), max_particles=6)
    assert jets.counts.tolist() == [5, 6, 1, 0, 6, 6]
    np.testing.assert_allclose(np.sort(jets[1].pt_gev), np.sort(sample.p.pt[1].tolist())[-6:], 1e-6)


@pytest.mark.parametrize(
    ("column", "value", "fault"),
    [
        (0, np.nan, "pT is NaN"),
        (0, -999, "pT is negative"),
        (2, np.inf, "phi is NaN or infinite"),
        (3, 0.1, "PDG code is not a whole number"),
    ],
)
def test_a_bad_particle_is_refused_by_read_and_counted_by_inspect(sample, column, value, fault):
    particles = np.load(sample.npz())["X"]
    particles[[1, 4], 2, column] = value
    path = sample.npz(X=particles)
    with pytest.raises(InputError, match=f"qg.npz, row 1: a particle's {fault}"):
        read(path)
    ((text, count, row),) = describe(path)[-1].rows
    assert (fault in text, count, row) == (True, "2", "1")


def test_inspect_counts_jets_and_classes(sample):
    facts, classes, *_ = describe(sample.pfnano(), label="FatJet_hadronFlavour", max_particles=2)
    expected = {"Jets": "6", "Empty jets": "1", "Particles": "34", "Events": "3, by event"}
    assert expected.items() <= dict(facts.rows).items()
    assert classes.rows == [("0", "3", "50.0%"), ("5", "3", "50.0%")]


def test_unusable_files_are_named(sample):
    (sample.folder / "empty.npz").touch()
    (sample.folder / "text.root").write_text("pt,eta\n")
    cases = {
        sample.folder / "absent.npz": "no such file",
        sample.folder / "empty.npz": "the file is empty",
        sample.folder / "text.root": "is not a NumPy",
        sample.npz("none.npz", X=np.zeros((0, 5, 4)), y=[]): "holds no jets",
        sample.npz("short.npz", y=[0, 1]): "the arrays differ in their number of rows",
        sample.npz("wide.npz", X=np.ones((6, 10_001, 3))): "limit of 10,000 particles",
    }
    for path, message in cases.items():
        with pytest.raises(InputError, match=f"{path.name}.*{message}"):
            read(path)


def test_reading_imports_no_keras(sample):
    code = "import sys, hepnets.jets as j; j.read(sys.argv[1]); sys.exit('keras' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, sample.npz()]).returncode == 0
