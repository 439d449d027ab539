"""The plots of a muon report. Each overlays the metrics of one model or several."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from hepnets.core.files import Json
from hepnets.muons.judging.binned import MIN_TRACKS_FOR_QUANTILES
from hepnets.muons.judging.contrast import RATE_RATIO
from hepnets.muons.judging.metrics import TURN_ON_THRESHOLDS_GEV
from hepnets.muons.judging.trigger import EFFICIENCY_PERCENT, MAIN_THRESHOLD_GEV
from hepnets.reporting.style import literal, new_plot

Models = Mapping[str, Json]

_COLOURS = 10  # in the style's cycle
_COMBINATIONS_SHOWN = 12
_GUIDE_LINE: Json = {"color": "grey", "linewidth": 0.8, "linestyle": ":", "zorder": 1}
_TURN_ON_END_GEV = {False: 70, True: 40}  # by whether the plot is logarithmic
_LABELS = {
    "f1": "F1",
    "accuracy": "Accuracy",
    "mae": "MAE (GeV)",
    "resolution": "Relative pT resolution",
    "bias": "Relative pT bias",
    "wrong_charge": "Fraction with the wrong charge",
    "coverage_68": "Fraction inside the 68% interval",
}


def study_curve(models: Models, name: str) -> Figure:
    figure, axes = new_plot("pT threshold (GeV)", _LABELS[name])
    for index, (model, metrics) in enumerate(models.items()):
        curves = metrics["study_curves"]
        thresholds, (value, error) = curves["threshold_gev"], _values(curves, name)
        (line,) = axes.plot(thresholds, value, **_style(index, model))
        band = (value - error, value + error)
        axes.fill_between(thresholds, *band, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set_xlim(0, 99)
    if name == "mae":
        _logarithmic(axes, "y")
    return _with_legend(figure, axes)


def _turn_on_curves(models: Models) -> Iterator[tuple[int, np.ndarray, np.ndarray, Json]]:
    """Threshold, pT, efficiency and style: several cuts of one model, or one of several models."""
    thresholds = TURN_ON_THRESHOLDS_GEV if len(models) == 1 else (MAIN_THRESHOLD_GEV,)
    for index, (model, threshold) in enumerate(product(models, thresholds)):
        if (name := f"efficiency_{threshold}") in (bins := models[model]["turn_on"]):
            label = f"{model}, {threshold} GeV" if len(models) == 1 else model
            yield threshold, _centres(bins), _values(bins, name), _style(index, label)


def has_turn_on(models: Models, logarithmic: bool) -> bool:
    """Whether any point of the turn-on curves lies within their plot."""
    return any(
        np.any((value > 0 if logarithmic else value >= 0) & (pt < _TURN_ON_END_GEV[logarithmic]))
        for _, pt, (value, _), _ in _turn_on_curves(models)
    )


def turn_on(models: Models, logarithmic: bool) -> Figure:
    cut = "" if len(models) == 1 else f" of the {MAIN_THRESHOLD_GEV} GeV trigger"
    figure, axes = new_plot("True pT (GeV)", f"Efficiency{cut}")
    for threshold, pt, (value, error), style in _turn_on_curves(models):
        if logarithmic:
            value[value == 0] = np.nan
        axes.errorbar(pt, value, error, marker="o", **style)
        axes.axvline(threshold, **_GUIDE_LINE)
    axes.axhline(EFFICIENCY_PERCENT / 100, **_GUIDE_LINE)
    axes.set_xlim(0, _TURN_ON_END_GEV[logarithmic])
    if logarithmic:
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.05)
    return _with_legend(figure, axes)


def rate_curve(models: Models) -> Figure:
    figure, axes = new_plot("pT threshold (GeV)", "Rate (weighted fraction of muons)")
    for index, (model, metrics) in enumerate(models.items()):
        points = metrics["working_points"]
        rate = _values(points, "rate")
        axes.errorbar(points["threshold_gev"], *rate, marker="o", **_style(index, model))
    _logarithmic(axes, "y")
    return _with_legend(figure, axes)


def rate_ratios(models: Models) -> Figure:
    baseline = literal(next(iter(models.values()))["versus_baseline"]["model"])
    figure, axes = new_plot(f"22 GeV rate / {baseline}, at equal efficiency", "")
    for index, (model, metrics) in enumerate(models.items()):
        value, error = _values(metrics["versus_baseline"], RATE_RATIO)
        axes.errorbar(value, index, xerr=error, marker="o", **_style(index, model))
    axes.axvline(1, **_GUIDE_LINE)
    _name_rows(axes, list(models))
    return figure


def binned(models: Models, group: str, name: str) -> Figure:
    """One metric in the bins of `group`: `by_pt`, `by_eta` or `by_combination`."""
    if group == "by_combination":
        return _by_combination(models, name)
    by_pt = group == "by_pt"
    figure, axes = new_plot("True pT (GeV)" if by_pt else "True |η|", _LABELS[name])
    for index, (model, metrics) in enumerate(models.items()):
        bins = metrics[group]
        if name in bins:
            axes.errorbar(_centres(bins), *_values(bins, name), marker="o", **_style(index, model))
    if by_pt:
        _logarithmic(axes, "x")
    if name in ("bias", "coverage_68"):
        axes.axhline(0 if name == "bias" else 0.68, **_GUIDE_LINE)
    else:
        axes.set_ylim(bottom=0)
    return _with_legend(figure, axes)


def _by_combination(models: Models, name: str) -> Figure:
    figure, axes = new_plot(_LABELS[name], "")
    bins = next(iter(models.values()))["by_combination"]
    filled = sum(tracks >= MIN_TRACKS_FOR_QUANTILES for tracks in bins["tracks"])
    stations = bins["stations"][: min(filled, _COMBINATIONS_SHOWN)]
    offsets = np.linspace(-0.4, 0.4, len(models) + 2)[1:-1]
    for index, (model, metrics) in enumerate(models.items()):
        value, error = _values(metrics["by_combination"], name)[:, : len(stations)]
        rows = np.arange(len(stations)) + offsets[index]
        style: Json = _style(index, model) | {"linestyle": "none"}
        axes.errorbar(value, rows, xerr=error, marker="os"[index // _COLOURS % 2], **style)
    axes.axvline(0, **_GUIDE_LINE)
    _name_rows(axes, stations)
    return _with_legend(figure, axes)


def _values(figures: Json, name: str) -> np.ndarray:
    """A metric's values and errors as two rows. JSON's null becomes NaN again."""
    return np.array([figures[name], figures[f"{name}_error"]], float)


def _centres(bins: Json) -> np.ndarray:
    """The harmonic mean of each bin's edges: its median, for a sample flat in 1/pT."""
    edges = np.array(bins["edges"], float)
    return 2 * edges[:-1] * edges[1:] / (edges[:-1] + edges[1:])


def _style(index: int, label: str) -> Json:
    """A model keeps its colour in every plot, and the first is drawn on top."""
    return {
        "color": f"C{index % _COLOURS}",
        "linestyle": ("-", "--", ":")[index // _COLOURS % 3],
        "label": literal(label),
        "zorder": 3 if index == 0 else 2,
    }


def _logarithmic(axes: Axes, which: str) -> None:
    """Make an axis logarithmic, with plain numbers as ticks, unless nothing on it is positive."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    if np.isfinite(axis.get_minpos()):
        axes.set(**{f"{which}scale": "log"})
        axis.set_major_locator(LogLocator(subs=(1, 3)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [literal(name) for name in names])
    axes.set_yticks([], minor=True)
    axes.set_ylim(len(names) - 0.4, -0.6)


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    """Add the legend above the axes, where even a dozen models hide no curve."""
    if entries := len(axes.get_legend_handles_labels()[1]):
        figure.legend(loc="outside upper center", ncols=min(entries, 3), columnspacing=1.2)
        figure.set_figheight(figure.get_figheight() + 0.2 * -(-entries // 3))
    return figure
