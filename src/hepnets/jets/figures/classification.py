"""The report of a classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hepnets.jets.figures.binned import Profile
from hepnets.jets.metrics import TITLES, shown_rejection
from hepnets.jets.metrics.classification import scores_for
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.roc import CURVE_EFFICIENCIES, Roc, first_reaching
from hepnets.reporting.bootstrap import ratio
from hepnets.reporting.content import Plot, Section, Table
from hepnets.reporting.style import literal, new_plot
from hepnets.training.protocols import Outcome

Outcomes = Mapping[str, Outcome]

_MOST_CLASSES_DRAWN = 10
_CLASS_FIGURES = ("auc", "rejection_50", "rejection_30")
_SPECTRA = {"pt_gev": r"Jet $p_\mathrm{T}$ [GeV]", "mass_gev": "Jet mass [GeV]"}
_PLAIN_CUTS = (("multiplicity", "multiplicity", "--"), ("mass_gev", "jet mass", ":"))


class _Panel(NamedTuple):
    """Curves that are overlaid in the same plots. Each is of one model's score for one class."""

    title: str
    curves: Mapping[str, tuple[Outcome, int]]  # by their labels: the model, and the signal class


def classification_sections(jets: Digest, outcomes: Outcomes) -> list[Section]:
    names = jets.class_names
    totals = np.bincount(jets.labels, jets.given_weights, len(names))
    counts = np.bincount(jets.labels, minlength=len(names))
    largest = np.argsort(-counts, kind="stable")[:_MOST_CLASSES_DRAWN]
    present = sorted(int(index) for index in largest if totals[index] > 0)

    def models_on(index: int) -> _Panel:
        rest = names[1 - index] if len(names) == 2 else "the rest"
        curves = {model: (outcome, index) for model, outcome in outcomes.items()}
        return _Panel(f"{names[index]} against {rest}", curves)

    def classes_of(model: str) -> _Panel:
        curves = {names[index]: (outcomes[model], index) for index in present}
        return _Panel(f"{model}: each class against the rest", curves)

    if len(names) == 2:
        metrics = next(iter(outcomes.values())).metrics
        signals = (1, 0) if metrics.get("both_directions") else [names.index(metrics["signal"])]
        by_class = panels = list(map(models_on, signals))
    else:
        by_class, panels = list(map(models_on, present)), list(map(classes_of, outcomes))
    scores = [_score_plot(jets, model, outcome, present) for model, outcome in outcomes.items()]
    efficiencies = [_efficiency_plot(jets, panel, name) for panel in panels for name in _SPECTRA]
    sculpting = Section("Efficiency against jet pT and mass", efficiencies)
    if len(present) < 2:
        note = "These jets are of one class, so there is no ROC curve."
        return [Section("Scores", scores, note), sculpting]
    confusions = [_confusion_plot(names, model, out, present) for model, out in outcomes.items()]
    rocs = [_roc_plot(jets, panel) for panel in by_class]
    calibrations = [_calibration_plot(jets, panel) for panel in panels]
    note = f"Plots show the {len(present)} largest classes." if len(names) > len(largest) else ""
    return [
        Section("ROC curves and scores", [*rocs, *scores], note),
        Section("Confusion and calibration", [*confusions, *calibrations, _class_table(outcomes)]),
        sculpting,
    ]


def _roc_plot(jets: Digest, panel: _Panel) -> Plot:
    """Rejection against efficiency. For scale, plain cuts on observables are drawn in grey."""
    figure, axes = new_plot("Signal efficiency", "Background rejection")

    def draw(label: str, roc: Roc, **style: Any) -> None:
        points = np.unique(first_reaching(roc.signal, CURVE_EFFICIENCIES))
        rejection = ratio(np.ones(len(points)), roc.background[points])
        legend = literal(f"{label} (AUC {roc.auc:.3f})")
        axes.plot(roc.signal[points], rejection, label=legend, **style)

    for label, (outcome, signal) in panel.curves.items():
        is_signal = jets.labels == signal  # the same for every curve of a ROC plot
        draw(label, Roc.of(scores_for(signal, jets, outcome.columns), is_signal, jets.weights))
    for name, label, dashes in _PLAIN_CUTS:
        roc = Roc.of(jets.observables[name], is_signal, jets.weights)
        if roc.auc < 0.5:
            roc = Roc.of(-jets.observables[name], is_signal, jets.weights)
        draw(label, roc, color="grey", linestyle=dashes)
    axes.set(xlim=(0, 1), yscale="log", title=literal(panel.title))
    axes.set_ylim(bottom=1)
    axes.legend(loc="upper right")
    return Plot(figure, "Rejection is 1 / background efficiency. Higher is better.")


def _efficiency_plot(jets: Digest, panel: _Panel, observable: str) -> Plot:
    figure, axes = new_plot(_SPECTRA[observable], "Efficiency")
    for index, (label, (outcome, signal)) in enumerate(panel.curves.items()):
        if (cut := outcome.calibration["cuts_50"][signal]) is None:
            continue
        passes = scores_for(signal, jets, outcome.columns) >= cut
        for rows, style in ((jets.labels != signal, "-"), (jets.labels == signal, "--")):
            profile = Profile.of(jets.observables[observable], passes, jets.weights, rows)
            profile.draw(axes, c=f"C{index}", ls=style)
        axes.plot([], color=f"C{index}", label=literal(label))
    axes.plot([], color="grey", ls="--", label="signal")
    axes.plot([], color="grey", label="background")
    axes.set(ylim=(0, 1.25), yticks=np.linspace(0, 1, 6), title=literal(panel.title))
    axes.legend(loc="upper center", ncols=4, columnspacing=1)
    return Plot(
        figure,
        "At the cut that kept half of the validation signal. "
        "A background curve that is not flat sculpts this spectrum.",
    )


def _calibration_plot(jets: Digest, panel: _Panel) -> Plot:
    figure, axes = new_plot("Score", "Fraction of jets in the class")
    axes.axline((0, 0), slope=1, color="grey", linewidth=1, linestyle=":")
    for label, (outcome, signal) in panel.curves.items():
        scores = scores_for(signal, jets, outcome.columns)
        Profile.of(scores, jets.labels == signal, jets.weights).draw(axes, label=literal(label))
    axes.set(xlim=(0, 1), ylim=(0, 1), title=literal(panel.title))
    axes.legend(loc="upper left")
    return Plot(figure, "On the diagonal, a score is a probability for this mixture of classes.")


def _score_plot(jets: Digest, model: str, outcome: Outcome, present: Sequence[int]) -> Plot:
    names = jets.class_names
    signal = names.index(outcome.metrics.get("signal", names[0]))
    of_what = names[signal] if len(names) == 2 else "the true class"
    figure, axes = new_plot(literal(f"Score for {of_what}"), "Fraction of the class")
    for index in present:
        rows = jets.labels == index
        scores = scores_for(signal if len(names) == 2 else index, jets, outcome.columns)[rows]
        weights = jets.weights[rows]
        sums, edges = np.histogram(scores, 40, (0, 1), weights=weights)
        axes.stairs(sums / weights.sum(), edges, label=literal(names[index]), linewidth=1.6)
    axes.set_ylim(top=1.25 * axes.get_ylim()[1])  # room for the legend
    axes.set(xlim=(0, 1), title=literal(model))
    if present:
        axes.legend(loc="upper center", ncols=4, columnspacing=1)
    return Plot(figure, "The scores of each true class.")


def _confusion_plot(
    names: Sequence[str], model: str, outcome: Outcome, present: Sequence[int]
) -> Plot:
    drawn = range(len(names)) if len(names) <= _MOST_CLASSES_DRAWN else present
    fractions = np.array(outcome.metrics["confusion"], float)[np.ix_(present, drawn)]
    figure, axes = new_plot("Highest-scoring class", "True class")
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), fraction in np.ndenumerate(fractions):
        colour = "white" if fraction > 0.6 else "black"
        size = 11 if len(drawn) < 7 else 8
        axes.text(column, row, f"{fraction:.2f}", ha="center", va="center", c=colour, size=size)
    tilt = 45 if len(drawn) > 4 else 0
    axes.set_xticks(range(len(drawn)), [literal(names[i]) for i in drawn], rotation=tilt)
    axes.set_yticks(range(len(present)), [literal(names[i]) for i in present])
    axes.tick_params(which="both", length=0)
    axes.set_title(literal(model))
    return Plot(figure, "Each row is divided by the weight of its class.")


def _class_table(outcomes: Outcomes) -> Table:
    rows = []
    for model, outcome in outcomes.items():
        for name, own in outcome.metrics["classes"].items():
            opponents = {"the rest": own, "the background": own.get("against_background")}
            rows += [
                [model, name, f"{own['jets']:,}", opponent]
                + [shown_rejection(figures, key) for key in _CLASS_FIGURES]
                for opponent, figures in opponents.items()
                if figures and own["jets"]
            ]
    header = ["model", "class", "jets", "against", *(TITLES[key] for key in _CLASS_FIGURES)]
    return Table("Each class as the signal", header, rows)
