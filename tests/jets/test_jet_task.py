from dataclasses import replace

import numpy as np
import pytest

from hepnets.jets import DEMO_SAMPLE, read, task
from hepnets.reporting.content import Plot
from hepnets.reporting.page import write_page
from hepnets.reporting.style import plot_style
from hepnets.training.protocols import Outcome


@pytest.fixture(scope="module")
def jets():
    jets = read(DEMO_SAMPLE)[::20]
    return replace(jets, weights=np.random.default_rng(0).uniform(-0.3, 2, len(jets)))


def outcome(model, train, test):
    """A model that has not been trained, but whose scores differ between jets."""
    tagger = task.build(model, train, {"phi_sizes": [8]} if model == "efn" else {}, {})
    kernel = tagger.network.get_layer("output").kernel
    kernel.assign(np.random.default_rng(0).normal(size=kernel.shape))
    calibration = task.calibrate(tagger, task.digest(tagger, train), tagger.predict(train))
    columns = tagger.predict(test)
    metrics = task.judge(task.digest(tagger, test), columns, calibration)
    return Outcome(tagger, calibration, columns, metrics)


def plots_by_section(data, outcomes):
    digest = task.digest(outcomes["linear"].predictor, data)
    with plot_style():
        sections = task.sections(digest, outcomes)
    return {
        section.title: [item.figure.axes[0] for item in section.items if isinstance(item, Plot)]
        for section in sections
    }


def test_classes_are_matched_by_name(jets):
    found = outcome("linear", jets, jets)
    swapped = task.digest(found.predictor, jets.with_classes(["quark", "gluon"]))
    np.testing.assert_equal(task.judge(swapped, found.columns, found.calibration), found.metrics)


def test_a_comparison_draws_every_model_beside_multiplicity_and_mass(jets):
    outcomes = {model: outcome(model, jets, jets) for model in ("linear", "efn")}
    plots = plots_by_section(jets, outcomes)
    legend = plots["ROC curves and scores"][0].get_legend_handles_labels()[1]
    assert legend[0] == f"linear (AUC {outcomes['linear'].metrics['auc']:.3f})"
    assert [label.split(" (")[0] for label in legend[1:]] == [
        "efn",
        "multiplicity",
        "ungroomed mass",
    ]
    assert len(plots["Efficiency against jet pT and ungroomed mass"]) == 2
    assert len(plots["EFN filters"]) == 1


def test_each_of_several_classes_gets_a_roc_curve(jets):
    labels = np.arange(len(jets), dtype=np.int32) % 3
    jets = replace(jets, labels=labels, class_names=("QCD", "W", "top"))
    plots = plots_by_section(jets, {"linear": outcome("linear", jets, jets)})
    titles = [axes.get_title() for axes in plots["ROC curves and scores"][:3]]
    assert titles == [f"{name} against the rest" for name in jets.class_names]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.drawn
def test_background_alone_still_shows_sculpting_and_names_stay_text(jets, tmp_path):
    jets = replace(jets, class_names=("gluon", r"$\nonsense$ <b>"))
    gluons = jets[jets.labels == 0]
    found = outcome("linear", jets, gluons)
    with plot_style():
        sections = task.sections(task.digest(found.predictor, gluons), {"linear": found})
        write_page(tmp_path / "report.html", "gluons", sections)
    assert "of one class" in sections[0].text
    drawn = sorted(path.stem.split("-")[0] for path in tmp_path.glob("figures/*.pdf"))
    assert drawn == ["efficiency", "efficiency", "scores"]


def test_a_regression_shows_residuals(jets):
    jets = replace(jets, targets={"n": jets.counts.astype(float)}, labels=None, class_names=())
    plots = plots_by_section(jets, {"linear": outcome("linear", jets, jets)})
    assert {title: len(axes) for title, axes in plots.items()} == {"Residuals of n": 3}


def test_a_run_passes_on_how_it_read_its_files_but_not_which_files():
    trained_with = {"max_particles": 5, "classes": {"a": ["gone.npz"]}}
    jets = task.stream([DEMO_SAMPLE], labelled=True, reading={}, trained_with=trained_with).load()
    assert (jets.counts.max(), jets.class_names) == (5, ("gluon", "quark"))
