"""The main figures of a jet model, as text. They come from metrics alone, also from saved ones."""

import numpy as np

from hepnets.core.files import Json
from hepnets.jets.metrics.sculpting import MISTAGS_PERCENT
from hepnets.jets.metrics.signal import background_class
from hepnets.jets.metrics.working_points import POINTS, Point
from hepnets.reporting.content import shown

TITLES = {
    "auc": "AUC",
    "rejection_50": "rejection at 50%",
    "rejection_30": "rejection at 30%",
    "accuracy": "accuracy",
    "rmse": "RMSE",
    "mae": "MAE",
    "bias": "bias",
    "r2": "R²",
}
FEW_JETS = 100  # of a class, or of a regression: below this, errors are large and unsure

_MOST_CLASSES_LISTED = 10


def headline(metrics: Json) -> dict[str, str]:
    """The top-level figures, ready to print."""
    figures: dict[str, str] = {}
    for name, title in TITLES.items():
        if name.startswith("rejection") and (rejections := _rejections(metrics, name)):
            figures |= rejections
        elif name in metrics:
            figures[title] = shown_rejection(metrics, name)
    for name in ("auc", "r2"):
        if f"{name}_difference" in metrics:
            title = f"{TITLES[name]} − {metrics['baseline']}"
            figures[title] = shown(metrics, f"{name}_difference")
    if "classes" in metrics:
        figures |= _divergences(metrics)
        if "baseline" not in metrics:  # as each model's cuts give another mistag on the test jets
            figures |= _working_points(metrics)
    return figures


def conditions(metrics: Json) -> dict[str, str]:
    """The features, weights and signal behind the metrics, and whether the jets were too few."""
    stated = {}
    if "features" in metrics:
        stated["Features"] = ", ".join(["momenta", *metrics["features"]])
    if "weights" in metrics:
        stated["Weights"] = metrics["weights"] or "none"
        if balance := metrics.get("balance"):
            stated["Weights"] += f"; the classes are {'not ' if balance == 'none' else ''}balanced"
    if metrics.get("both_directions"):
        stated["Signal"] = "each class in turn, as the names do not say (--signal chooses one)"
    elif "classes" in metrics:
        stated["Signal"] = metrics.get("signal", "each class in turn (--signal chooses one)")
    if few := _too_few(metrics):
        stated["Too few jets"] = f"{few}; under {FEW_JETS}, the figures and their errors are rough"
    return stated


def signals(metrics: Json) -> list[str]:
    """The signal, or if none is settled, each class that could be."""
    names = list(metrics["classes"])
    if metrics.get("both_directions"):
        return names[::-1]
    if "signal" in metrics:
        return [metrics["signal"]]
    background = background_class(names)
    return [name for index, name in enumerate(names) if index != background]


def shown_rejection(metrics: Json, name: str) -> str:
    """Like `shown`, for a figure that may be a rejection, which can be infinite."""
    return "∞ (no background passes)" if metrics[name] == np.inf else shown(metrics, name)


def shown_cut(point: Json) -> str:
    """'score_1 ≥ 0.9731', with every digit that is stored."""
    if point["cut"] is None:
        return f"no cut ({point['no_cut']})"
    return f"{point['column']} ≥ {point['cut']!r}"


def shown_divergence(figures: Json, percent: int) -> str:
    if not _is_number(figures[name := f"jsd_{percent}"]):
        return "n/a"
    return f"{shown(figures, name)} (floor {figures[f'{name}_floor']:.2g})"


def _is_number(figure: float | None) -> bool:
    return figure is not None and bool(np.isfinite(figure))


def _rejections(metrics: Json, name: str) -> dict[str, str]:
    """Rejections by class: both ways if no signal is known, or the signal's among many classes."""
    classes, at = metrics.get("classes", {}), TITLES[name].removeprefix("rejection ")
    if metrics.get("both_directions"):
        pairs = zip(classes, reversed(classes), strict=True)
        titles = {own: f"{other} rejection {at} {own}" for own, other in pairs}
    elif len(classes) > 2 and (signal := metrics.get("signal")):
        titles = {signal: f"rejection of the rest {at} {signal}"}
    else:
        return {}
    return {title: shown_rejection(classes[own], name) for own, title in titles.items()}


def _divergences(metrics: Json) -> dict[str, str]:
    """Of several signals, the one whose cut sculpts most."""
    each = {name: metrics["classes"][name].get("sculpting", {}) for name in signals(metrics)}
    lines = {}
    for spectator in next(iter(each.values())):
        for percent in MISTAGS_PERCENT:
            values = {name: own[spectator][f"jsd_{percent}"] for name, own in each.items()}
            if found := [name for name in values if _is_number(values[name])]:
                worst = max(found, key=values.__getitem__)
                text = shown_divergence(each[worst][spectator], percent)
                text += f", for {worst}" * (len(each) > 1)
            else:
                needed = Point("mistag", percent).fewest_jets
                text = f"n/a (needs {needed:,} background jets, with few ties)"
            lines[f"JSD in {spectator} at {percent}% mistag"] = text
    return lines


def _working_points(metrics: Json) -> dict[str, str]:
    """All of them for one signal or two. Many signals get a line each."""
    names, lines = signals(metrics)[:_MOST_CLASSES_LISTED], {}
    for name in names:
        own = metrics["classes"][name]
        stored = own.get("working_points", {})
        points = [point for point in POINTS if point.name in stored]
        for point in points if len(names) <= 2 else _to_quote(points, stored):
            text = shown_cut(figures := stored[point.name])
            titles = {"efficiency": "efficiency", "mistag": f"mistag of {own['background']}"}
            rates = [
                f"{title} {shown(figures, key, 100)}%"
                for key, title in titles.items()
                if _is_number(figures.get(key))
            ]
            lines[f"{name} at {point.title}"] = f"{text}: {', '.join(rates)}" if rates else text
    return lines


def _to_quote(points: list[Point], stored: Json) -> list[Point]:
    """The point at 1% mistag, or else the nearest before it that has a cut."""
    usable = [p for p in points if p.percent >= 1 and stored[p.name]["cut"] is not None]
    return usable[-1:] or points[:1]


def _too_few(metrics: Json) -> str:
    if "classes" not in metrics:
        return f"only {metrics['jets']}" if metrics["jets"] < FEW_JETS else ""
    few = [
        f"{own['jets']} of {name}"
        for name, own in metrics["classes"].items()
        if 0 < own["jets"] < FEW_JETS
    ]
    more = len(few) - _MOST_CLASSES_LISTED
    return ", ".join(few[:_MOST_CLASSES_LISTED]) + f", and {more} more classes" * (more > 0)
