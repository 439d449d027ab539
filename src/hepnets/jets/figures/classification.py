"""The report of a classifier."""

from collections.abc import Mapping, Sequence

import numpy as np

from hepnets.jets.figures.curves import (
    Discriminant,
    Panel,
    calibration_plot,
    efficiency_plot,
    roc_plot,
)
from hepnets.jets.metrics import TITLES, shown
from hepnets.jets.metrics.classification import scores_for
from hepnets.jets.metrics.digest import Digest
from hepnets.reporting.content import Plot, Section, Table
from hepnets.reporting.style import literal, new_plot
from hepnets.training.protocols import Outcome

Outcomes = Mapping[str, Outcome]

_MOST_CLASSES_DRAWN = 10
_CLASS_FIGURES = ("auc", "rejection_50", "rejection_30")
_SPECTRA = {"pt_gev": r"Jet $p_\mathrm{T}$ [GeV]", "mass_gev": "Jet mass [GeV]"}


def classification_sections(jets: Digest, outcomes: Outcomes) -> list[Section]:
    names, known = jets.class_names, jets.observables
    totals = np.bincount(jets.labels, jets.given_weights, len(names))
    counts = np.bincount(jets.labels, minlength=len(names))
    largest = np.argsort(-counts, kind="stable")[:_MOST_CLASSES_DRAWN]
    present = sorted(int(index) for index in largest if totals[index] > 0)

    def discriminant(label: str, outcome: Outcome, index: int) -> Discriminant:
        cut = outcome.calibration["cuts_50"][index]
        return Discriminant(label, jets, outcome.columns, index, cut)

    def models_on(index: int) -> Panel:
        rest = names[1 - index] if len(names) == 2 else "the rest"
        overlaid = [discriminant(model, outcome, index) for model, outcome in outcomes.items()]
        return Panel(f"{names[index]} against {rest}", overlaid)

    def classes_of(model: str) -> Panel:
        overlaid = [discriminant(names[index], outcomes[model], index) for index in present]
        return Panel(f"{model}: each class against the rest", overlaid)

    if len(names) == 2:
        metrics = next(iter(outcomes.values())).metrics
        signals = (1, 0) if metrics.get("both_directions") else [names.index(metrics["signal"])]
        by_class = panels = list(map(models_on, signals))
    else:
        by_class, panels = list(map(models_on, present)), list(map(classes_of, outcomes))
    for_scale = {"multiplicity": known["multiplicity"], "jet mass": known["mass_gev"]}
    scores = [_score_plot(jets, model, outcome, present) for model, outcome in outcomes.items()]
    efficiencies = [
        efficiency_plot(panel, known[name], xlabel)
        for panel in panels
        for name, xlabel in _SPECTRA.items()
    ]
    sculpting = Section("Efficiency against jet pT and mass", efficiencies)
    if len(present) < 2:
        note = "These jets are of one class, so there is no ROC curve."
        return [Section("Scores", scores, note), sculpting]
    confusions = [_confusion_plot(names, model, out, present) for model, out in outcomes.items()]
    rocs = [roc_plot(panel, for_scale) for panel in by_class]
    note = f"Plots show the {len(present)} largest classes." if len(names) > len(largest) else ""
    return [
        Section("ROC curves and scores", [*rocs, *scores], note),
        Section(
            "Confusion and calibration",
            [*confusions, *map(calibration_plot, panels), _class_table(outcomes)],
        ),
        sculpting,
    ]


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
                + [shown(figures, key) for key in _CLASS_FIGURES]
                for opponent, figures in opponents.items()
                if figures and own["jets"]
            ]
    header = ["model", "class", "jets", "against", *(TITLES[key] for key in _CLASS_FIGURES)]
    return Table("Each class as the signal", header, rows)
