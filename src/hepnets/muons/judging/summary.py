"""Metrics as text: the headline figures and the report's tables."""

from collections.abc import Mapping

from hepnets.core.files import Json
from hepnets.muons.judging.contrast import RATE_RATIO
from hepnets.muons.judging.study import QUOTED_GEV
from hepnets.muons.judging.trigger import MAIN_THRESHOLD_GEV, MIN_TRACKS_FOR_CUT
from hepnets.reporting.content import Table, with_error


def shown(figures: Json, name: str, scale: float = 1, place: int | None = None) -> str:
    """A figure, or one point of a curve, as text such as '0.892 ± 0.003'."""
    value, error = figures.get(name), figures.get(f"{name}_error")
    if place is not None:
        value, error = figures[name][place], figures[f"{name}_error"][place]
    return with_error(*(None if number is None else number * scale for number in (value, error)))


def headline(metrics: Json) -> dict[str, str]:
    figures = {f"F1 at {pt} GeV": shown(metrics, f"f1_{pt}") for pt in QUOTED_GEV}
    figures["MAE at 20 GeV"] = shown(metrics, "mae_20")
    if versus := metrics.get("versus_baseline"):
        # Beside other models, a rate at a validation cut would invite the wrong comparison.
        title = f"22 GeV rate / {versus['model']}, equal efficiency"
        figures[title] = _missing_rate(versus) or shown(versus, RATE_RATIO)
    else:
        missing = _missing_cut(metrics) or _missing_rate(metrics)
        figures["22 GeV rate (‰)"] = missing or shown(metrics, "rate_22", 1000)
        figures["at efficiency (%)"] = shown(metrics, "efficiency_22", 100)
        titles = {"wrong_charge": "wrong charge (%)", "coverage_68": "68% interval holds (%)"}
        figures |= {text: shown(metrics, n, 100) for n, text in titles.items() if n in metrics}
    if metrics["unpredicted"]:
        figures["no prediction"] = f"{metrics['unpredicted']:,} of {metrics['tracks']:,} tracks"
    return figures


def _missing_cut(metrics: Json) -> str | None:
    points = metrics["working_points"]
    tracks = points["validation_tracks"][points["threshold_gev"].index(MAIN_THRESHOLD_GEV)]
    if tracks < MIN_TRACKS_FOR_CUT:
        return f"n/a ({tracks} validation tracks at the threshold, of {MIN_TRACKS_FOR_CUT} needed)"
    return None


def _missing_rate(figures: Json) -> str | None:
    return f"n/a ({figures['no_rate']})" if figures.get("no_rate") else None


def contrast_table(models: Mapping[str, Json], key: str) -> Table:
    """Each model's paired differences under `key`: `versus_baseline` or `versus_first`."""
    other = next(iter(models.values()))[key]["model"]
    columns = {"22 GeV rate ratio at equal efficiency": (RATE_RATIO, 1)}
    columns |= {f"ΔF1 at {pt} GeV": (f"f1_{pt}_difference", 1) for pt in QUOTED_GEV}
    differences = {model: metrics[key] for model, metrics in models.items() if model != other}
    return figures_table(f"Against {other}", differences, columns)


def figures_table(
    title: str, models: Mapping[str, Json], columns: Mapping[str, tuple[str, float]]
) -> Table:
    """A row for each model. `columns` maps each heading to a metric's name and a scale factor."""
    rows = [
        [model, *(shown(metrics, name, scale) for name, scale in columns.values())]
        for model, metrics in models.items()
    ]
    return Table(title, ("model", *columns), rows)


def working_points_table(metrics: Json) -> Table:
    points = metrics["working_points"]
    return Table(
        "Working points",
        ("threshold (GeV)", "validation tracks", "cut (GeV)", "efficiency (%)", "rate (‰)"),
        [
            [
                str(threshold),
                f"{points['validation_tracks'][place]:,}",
                with_error(points["cut_gev"][place], None),
                shown(points, "efficiency", 100, place),
                shown(points, "rate", 1000, place),
            ]
            for place, threshold in enumerate(points["threshold_gev"])
        ],
    )


def unpredicted_table(models: Mapping[str, Json]) -> Table:
    """The tracks without a prediction, by model and stations. It may have no rows."""
    rows = []
    for model, metrics in models.items():
        bins = metrics["by_combination"]
        for stations, count in zip(bins["stations"], bins["unpredicted"], strict=True):
            if count:
                rows.append([model, stations, f"{count:,}", f"{count / metrics['tracks']:.2%}"])
    return Table("", ("model", "stations", "tracks", "of all tracks"), rows)
