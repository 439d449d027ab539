"""The plots of turn-on, rate, resolution and the study's curves."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from hepnets.core.files import Json
from hepnets.muons.judging.binned import MIN_TRACKS_FOR_QUANTILES
from hepnets.muons.judging.contrast import RATE_RATIO
from hepnets.muons.judging.drawing import (
    GUIDE_LINE,
    Models,
    draw_bins,
    draw_rows,
    ends_of,
    make_logarithmic,
    name_rows,
    pooled,
    style_of,
    values_of,
)
from hepnets.muons.judging.metrics import TURN_ON_THRESHOLDS_GEV
from hepnets.muons.judging.trigger import EFFICIENCY_PERCENT, MAIN_THRESHOLD_GEV
from hepnets.reporting.style import legend_above, literal, new_plot

_COMBINATIONS_SHOWN = 12
_TRACKS_IN_A_POINT = 25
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
        thresholds, (value, error) = curves["threshold_gev"], values_of(curves, name)
        style: Json = style_of(index, model) | {"marker": ""}
        (line,) = axes.plot(thresholds, value, **style)
        band = (value - error, value + error)
        axes.fill_between(thresholds, *band, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set_xlim(0, 99)
    if name == "mae":
        make_logarithmic(axes, "y")
    legend_above(figure)
    return figure


def _turn_on_curves(models: Models) -> Iterator[tuple[int, np.ndarray, np.ndarray, Json]]:
    """Threshold, bins, efficiency and style: several cuts of one model, or one of several."""
    thresholds = TURN_ON_THRESHOLDS_GEV if len(models) == 1 else (MAIN_THRESHOLD_GEV,)
    for index, (model, threshold) in enumerate(product(models, thresholds)):
        if (name := f"efficiency_{threshold}") in (bins := models[model]["turn_on"]):
            label = f"{model}, {threshold} GeV" if len(models) == 1 else model
            yield threshold, *pooled(bins, name, _TRACKS_IN_A_POINT), style_of(index, label)


def has_turn_on(models: Models, logarithmic: bool) -> bool:
    """Whether any point lies within the plot. The tails need a sample that gives a rate."""
    if logarithmic and next(iter(models.values()))["no_rate"]:
        return False
    return any(
        np.any(((value > 0) | (not logarithmic)) & (ends[1] <= _TURN_ON_END_GEV[logarithmic]))
        for _, ends, (value, _), _ in _turn_on_curves(models)
    )


def turn_on(models: Models, logarithmic: bool) -> Figure:
    cut = "" if len(models) == 1 else f" of the {MAIN_THRESHOLD_GEV} GeV trigger"
    figure, axes = new_plot("True pT (GeV)", f"Efficiency{cut}")
    for threshold, ends, values, style in _turn_on_curves(models):
        if logarithmic:
            values[:, values[0] == 0] = np.nan
        draw_bins(axes, ends, values, style, joined=True)
        axes.axvline(threshold, **GUIDE_LINE)
    axes.axhline(EFFICIENCY_PERCENT / 100, **GUIDE_LINE)
    axes.set_xlim(0, _TURN_ON_END_GEV[logarithmic])
    if logarithmic:
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.05)
    legend_above(figure)
    return figure


def rate_curve(models: Models) -> Figure:
    figure, axes = new_plot("pT threshold (GeV)", "Rate (weighted fraction of muons)")
    for index, (model, metrics) in enumerate(models.items()):
        points = metrics["working_points"]
        axes.errorbar(points["threshold_gev"], *values_of(points, "rate"), **style_of(index, model))
    make_logarithmic(axes, "y")
    legend_above(figure)
    return figure


def rate_ratios(models: Models) -> Figure:
    baseline = literal(next(iter(models.values()))["versus_baseline"]["model"])
    figure, axes = new_plot(f"22 GeV rate / {baseline}, at equal efficiency", "")
    for index, (model, metrics) in enumerate(models.items()):
        value, error = values_of(metrics["versus_baseline"], RATE_RATIO)
        axes.errorbar(value, index, xerr=error, **style_of(index, model))
    axes.axvline(1, **GUIDE_LINE)
    name_rows(axes, list(models))
    return figure


def binned(models: Models, group: str, name: str) -> Figure:
    """One metric in the bins of `group`: `by_pt`, `by_eta` or `by_combination`."""
    if group == "by_combination":
        return _by_combination(models, name)
    by_pt = group == "by_pt"
    figure, axes = new_plot("True pT (GeV)" if by_pt else "True |η|", _LABELS[name])
    for index, (model, metrics) in enumerate(models.items()):
        if name in (bins := metrics[group]):
            ends, values = ends_of(bins), values_of(bins, name)
            if f"{name}_tracks" in bins:
                ends, values = pooled(bins, name, _TRACKS_IN_A_POINT)
            is_known = np.isfinite(values[0])
            draw_bins(
                axes,
                ends[:, is_known],
                values[:, is_known],
                style_of(index, model),
                logarithmic=by_pt,
            )
    if by_pt:
        make_logarithmic(axes, "x")
    if name in ("bias", "coverage_68"):
        axes.axhline(0 if name == "bias" else 0.68, **GUIDE_LINE)
    else:
        axes.set_ylim(bottom=0)
    legend_above(figure)
    return figure


def _by_combination(models: Models, name: str) -> Figure:
    figure, axes = new_plot(_LABELS[name], "")
    bins = next(iter(models.values()))["by_combination"]
    filled = sum(tracks >= MIN_TRACKS_FOR_QUANTILES for tracks in bins["tracks"])
    shown = slice(min(filled, _COMBINATIONS_SHOWN))
    values = {
        model: values_of(metrics["by_combination"], name)[:, shown]
        for model, metrics in models.items()
    }
    draw_rows(axes, bins["stations"][shown], values)
    axes.axvline(0, **GUIDE_LINE)
    legend_above(figure)
    return figure
