"""The report of a classifier."""

from collections.abc import Mapping, Sequence

import numpy as np

from hepnets.jets.figures.curves import calibration_plot, roc_plot, score_plot
from hepnets.jets.figures.overtraining import Scored
from hepnets.jets.figures.panels import (
    FEWEST_JETS,
    MOST_CLASSES,
    Outcomes,
    by_class,
    drawn_classes,
    fewest_panels,
)
from hepnets.jets.figures.sculpting import sculpting_section
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.summary import FEW_JETS, TITLES, shown_cut, shown_rejection, signals
from hepnets.jets.metrics.working_points import POINTS
from hepnets.reporting.content import Plot, Section, Table, shown
from hepnets.reporting.style import literal, new_plot
from hepnets.training.protocols import Outcome

_CLASS_FIGURES = ("auc", "rejection_50", "rejection_30")
_SCORES_IN_A_PLOT = 4


def classification_sections(
    jets: Digest, outcomes: Outcomes, training: Mapping[str, Scored]
) -> list[Section]:
    names, drawn = jets.class_names, drawn_classes(jets)
    wanted = [names.index(name) for name in signals(next(iter(outcomes.values())).metrics)]
    if len(wanted) > MOST_CLASSES:
        wanted = [index for index in wanted if index in drawn] or wanted[:MOST_CLASSES]
    rocs, mixture = [], []
    if len(drawn) > 1:
        each = wanted if len(names) == 2 else drawn
        rocs = [roc_plot(jets, panel) for panel in by_class(jets, outcomes, each)]
        mixture = [_confusion_plot(names, model, one, drawn) for model, one in outcomes.items()]
        if len(jets) >= FEW_JETS:
            mixture += [calibration_plot(jets, one) for one in fewest_panels(jets, outcomes, each)]
    scores = [
        score_plot(
            jets, model, outcome, drawn[start : start + _SCORES_IN_A_PLOT], training.get(model)
        )
        for model, outcome in outcomes.items()
        for start in range(0, len(drawn), _SCORES_IN_A_PLOT)
    ]
    title = "Confusion and calibration" if mixture else "Classes"
    lack = f"Too few jets to draw the calibration: that needs {FEW_JETS}." * (len(jets) < FEW_JETS)
    return [
        Section("ROC curves and scores", [*rocs, *scores], _left_out(jets, drawn)),
        _working_points(names, outcomes, wanted, drawn),
        sculpting_section(jets, outcomes, fewest_panels(jets, outcomes, wanted)),
        Section(title, [*mixture, _class_table(outcomes)], lack),
    ]


def _left_out(jets: Digest, drawn: Sequence[int]) -> str:
    present = np.flatnonzero(np.bincount(jets.labels))
    if len(drawn) == len(present):
        return "These jets are of one class, so there is no ROC curve." * (len(present) == 1)
    if len(drawn) == MOST_CLASSES:
        return f"Plots show the {MOST_CLASSES} largest classes."
    missing = ", ".join(jets.class_names[index] for index in present if index not in drawn)
    return f"Too few jets to draw {missing}: a class needs {FEWEST_JETS}, and a positive weight."


def _working_points(
    names: Sequence[str], outcomes: Outcomes, wanted: Sequence[int], drawn: Sequence[int]
) -> Section:
    tables = []
    for signal in wanted:
        others = [names[index] for index in drawn if index != signal] if len(names) > 2 else []
        rows = []
        for point in POINTS:
            for model, outcome in outcomes.items():
                own = outcome.metrics["classes"][names[signal]]
                if figures := own["working_points"].get(point.name):
                    each = [figures.get("classes", {}).get(name, {}) for name in others]
                    rates = [shown(figures, "efficiency", 100)]
                    rates += [shown(one, "mistag", 100) for one in (figures, *each)]
                    rows.append([point.title, model, shown_cut(figures), *rates])
        mistags = [f"mistag of {own['background']} (%)", *(f"{name} (%)" for name in others)]
        header = ["point", "model", "cut", "efficiency (%)", *mistags]
        tables.append(Table(names[signal], header, rows))
    text = (
        "Each cut was fixed on validation jets, and is given in full. The rates are those of the "
        "judged jets at that cut, so they differ a little from what the point is named after. "
        "A tighter cut needs more validation jets (--validation-fraction)."
    )
    return Section("Working points", tables, text)


def _confusion_plot(
    names: Sequence[str], model: str, outcome: Outcome, present: Sequence[int]
) -> Plot:
    drawn = range(len(names)) if len(names) <= MOST_CLASSES else present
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
    return Plot(figure, "Each row is divided by the weight of its class.", f"confusion {model}")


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
