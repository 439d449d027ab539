"""The report of whole trainings, read through the numbers that are saved with its figures."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from hepnets import InputError, workflows
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.features import observables
from hepnets.jets.figures.inputs import inputs_of
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.workflows import Division, TrainingOptions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
OPTIONS = TrainingOptions(epochs=8, progress=False)
QUICK = {"model": "linear", "options": OPTIONS, "division": Division(0.2, 0.3)}


@pytest.fixture(scope="module")
def jets():
    jets, random = read(DEMO_SAMPLE)[::3], np.random.default_rng(0)
    features = {"telling": random.normal(3 * jets.labels), "noise": random.normal(size=len(jets))}
    return replace(
        jets,
        jet_features={name: values.astype(np.float32) for name, values in features.items()},
        spectators={"m": observables(jets)["mass_gev"]},
    )


@pytest.fixture(scope="module")
def run(jets, tmp_path_factory):
    both = replace(jets, targets={"n": jets.counts.astype(float)})
    return workflows.train("jets", both, tmp_path_factory.mktemp("run"), **QUICK)


def numbers(folder, name, **chosen):
    with (folder / "figures" / f"{name}.csv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if chosen.items() <= row.items()]


def test_classes_and_targets_are_both_judged_and_drawn(run):
    titles = {title for title, _ in run.headline.rows}
    assert titles >= {"AUC", "R²", "quark at 10% mistag", "JSD in m at 20% mistag"}
    drawn = {path.stem for path in run.folder.glob("figures/*.csv")}
    assert drawn >= {"roc-quark", "residuals-n", "spectrum-m-quark-mistag-20", "inputs"}


def test_importance_finds_the_input_that_matters(run):
    for figure, name in (("auc", "telling"), ("r2", "jet multiplicity")):
        rows = numbers(run.folder, f"importance-{figure}-linear")
        lost = {row["y"]: float(row["x"]) for row in rows}
        assert max(lost, key=lost.get) == name
        assert abs(lost["noise"]) < lost[name] / 10


def test_the_roc_curve_lies_in_its_band(run):
    band = numbers(run.folder, "roc-quark", kind="band")
    curve = numbers(run.folder, "roc-quark", kind="line", series=band[0]["series"])
    x, y = np.array([(row["x"], row["y"]) for row in curve if row["y"]], float).T
    inside = [
        float(r["y_low"]) <= np.interp(float(r["x"]), x, y) <= float(r["y_high"]) for r in band
    ]
    assert np.mean(inside) > 0.8


def test_training_scores_are_drawn_over_the_test_scores(run):
    test, training = (
        [float(row["y"]) for row in numbers(run.folder, "scores-linear", series=series)]
        for series in ("quark", "quark, training")
    )
    assert sum(training) == pytest.approx(1)
    assert 0 < np.abs(np.subtract(test, training)).max() < 0.1


def test_shuffling_an_input_changes_that_input_alone(jets):
    counts = np.arange(len(jets)) % 3
    vertices = {"SV.mass": np.arange(counts.sum(), dtype=np.float32)}
    jets = replace(
        jets,
        particle_features={"d0": jets.rapidity * 2},
        collection_offsets={"SV": np.r_[0, counts.cumsum()]},
        collection_features=vertices,
    )
    taken = JetInputs(
        ("pt_gev", "rapidity", "phi", "particle_type", "d0", "mass_gev"),
        jet_features=["noise"],
        collection_features=["SV.mass"],
    )
    before = {one.name: one for one in inputs_of(jets, taken)}
    for name in ("particle_type", "d0", "particle mass [GeV]", "SV.mass", "noise"):
        order = np.arange(len(before[name].values))[::-1]
        for one in inputs_of(before[name].reordered(order), taken):
            expected = before[one.name].values
            assert np.array_equal(one.values, expected[order] if one.name == name else expected)


def test_too_few_jets_are_said_to_be_so_and_old_figures_go(run, jets, tmp_path):
    both = replace(jets, targets={"n": jets.counts.astype(float)})
    workflows.evaluate(run.folder, both[:130], tmp_path, progress=False)
    assert all(numbers(tmp_path, path.stem) for path in tmp_path.glob("figures/*.csv"))
    assert numbers(tmp_path, "spectrum-m-quark-mistag-20")
    table = workflows.evaluate(run.folder, both[:12], tmp_path, progress=False, overwrite=True)
    assert any(note.startswith("Too few jets") for note in table.notes)
    assert "Too few jets to draw gluon, quark" in (tmp_path / "report.html").read_text()
    assert [path.name for path in tmp_path.glob("figures/*.pdf")] == ["loss-linear.pdf"]


def test_a_file_in_the_way_of_the_figures_is_refused_before_the_training(jets, tmp_path):
    (tmp_path / "figures").write_text("mine")
    with pytest.raises(InputError, match="figures is not a folder"):
        workflows.train("jets", jets, tmp_path, **QUICK)


def test_compare_ranks_on_validation_jets(jets, tmp_path):
    """The test jets have their classes swapped, so they would rank the other way round."""
    train, test = jets[:2000], replace(jets, labels=1 - jets.labels)[2000:]
    models = ["linear:learning_rate=1e-9:epochs=1", "linear"]
    division = Division(0.2, test_files=test)
    table = workflows.compare(
        "jets", train, tmp_path, models=models, options=OPTIONS, division=division
    )
    assert [row[:2] for row in table.rows] == [["linear", "1"], [models[0], "2"]]
    assert any(note.startswith("Ranked by AUC on") for note in table.notes)
    best, worst = (
        json.loads((tmp_path / "metrics.json").read_text())[name] for name in models[::-1]
    )
    assert best["validation"]["auc"] > worst["validation"]["auc"]
    assert best["auc"] < worst["auc"]
    scores = workflows.open_run(tmp_path / "linear").predict(test)["score_1"]
    assert best["auc"] == pytest.approx(roc_auc_score(test.labels, scores))
