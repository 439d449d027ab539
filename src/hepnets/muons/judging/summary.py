"""The main figures of a muon model, as text."""

from hepnets.core.files import Json
from hepnets.muons.judging.contrast import RATE_RATIO
from hepnets.muons.judging.study import QUOTED_GEV
from hepnets.muons.judging.trigger import MAIN_THRESHOLD_GEV, MIN_TRACKS_FOR_CUT
from hepnets.reporting.content import shown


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
