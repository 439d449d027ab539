"""The main figures of a muon model, as text."""

from hepnets.core.files import Json
from hepnets.muons.judging.contrast import RATE_RATIO
from hepnets.muons.judging.displaced import QUOTED_CM
from hepnets.muons.judging.plateau import HARD_GEV, SOFT_GEV
from hepnets.muons.judging.study import QUOTED_GEV
from hepnets.muons.judging.trigger import MAIN_THRESHOLD_GEV, MIN_TRACKS_FOR_CUT
from hepnets.reporting.content import shown

_PLATEAU = f"plateau efficiency, over {HARD_GEV} GeV (%)"


def headline(metrics: Json) -> dict[str, str]:
    if "zero_bias" in metrics:
        figures = _zero_bias(metrics)
    else:
        figures = _beside_deployed(metrics) if "deployed" in metrics else _of_a_gun(metrics)
        figures |= _displaced(metrics.get("displaced", {}))
    if metrics["unpredicted"]:
        figures["no prediction"] = f"{metrics['unpredicted']:,} of {metrics['tracks']:,} tracks"
    return figures


def conditions(metrics: Json) -> dict[str, str]:
    if "zero_bias" in metrics:
        return {"Zero bias": f"{metrics['events']:,} events, {metrics['bunches']:,} bunches"}
    stated = {"Cross-validated": metrics["cross_validated"]} if "cross_validated" in metrics else {}
    if "deployed" in metrics:
        stated["The deployed trigger"] = _deployed(metrics["deployed"])
    return stated


def _deployed(theirs: Json) -> str:
    figures = [
        f"width {shown(theirs, 'width')} with its scale of {theirs['scale']:.2f} divided out",
        f"plateau efficiency {shown(theirs, 'plateau_efficiency', 100)}%",
        f"{_soft(theirs)} soft muons pass",
    ]
    if "wrong_charge" in theirs:
        figures.append(f"wrong charge {shown(theirs, 'wrong_charge', 100)}%")
    return "; ".join(figures)


def _of_a_gun(metrics: Json) -> dict[str, str]:
    figures = {f"F1 at {pt} GeV": shown(metrics, f"f1_{pt}") for pt in QUOTED_GEV}
    figures["MAE at 20 GeV"] = shown(metrics, "mae_20")
    if "width" in metrics:  # not in those of hepnets 0.1
        figures |= _width(metrics)
        figures[_PLATEAU] = shown(metrics, "plateau_efficiency", 100)
    if versus := metrics.get("versus_baseline"):
        # Beside other models, a rate at a validation cut would invite the wrong comparison.
        return figures | _rate_ratio(versus)
    missing = _missing_cut(metrics) or _missing_rate(metrics)
    figures["22 GeV rate (‰)"] = missing or shown(metrics, "rate_22", 1000)
    figures["at efficiency (%)"] = shown(metrics, "efficiency_22", 100)
    return figures | _charge_and_interval(metrics)


def _beside_deployed(metrics: Json) -> dict[str, str]:
    """Without F1 and MAE, which mean little unless the spectrum is the study's."""
    versus = metrics["versus_deployed"]
    figures = {
        **_width(metrics),
        "width / deployed": shown(versus, "width_ratio"),
        _PLATEAU: _missing_cut(metrics) or shown(metrics, "plateau_efficiency", 100),
        f"passing under {SOFT_GEV} GeV, at the deployed efficiency": _soft(versus),
    }
    return (
        figures | ({} if versus["no_rate"] else _rate_ratio(versus)) | _charge_and_interval(metrics)
    )


def _zero_bias(metrics: Json) -> dict[str, str]:
    points = metrics["zero_bias"]
    place = points["threshold_gev"].index(MAIN_THRESHOLD_GEV)
    single = {name: values[place] for name, values in points["single_muon"].items()}
    figures = {}
    for title, point in {"22 GeV rate": metrics, "of single-muon quality": single}.items():
        figures[f"{title} (kHz)"] = (
            f"{shown(point, 'rate_khz')}, deployed {shown(point, 'deployed_khz')}"
        )
        figures[f"{title} / deployed"] = shown(point, "rate_ratio")
    return figures


def _displaced(found: Json) -> dict[str, str]:
    figures = {}
    if found:
        title = "efficiency at {}–{} cm, equal prompt rate (%)".format(*QUOTED_CM)
        missing = found["no_cut"] and f"n/a (the prompt sample has {found['no_cut']})"
        figures[title] = missing or shown(found, "efficiency", 100)
    if "resolution" in found:
        figures["dxy resolution (cm)"] = shown(found, "resolution")
    return figures


def _width(metrics: Json) -> dict[str, str]:
    """With the median, as a model that reads low is narrow for that reason alone."""
    titles = {"scale": "median pT / true at 25–50 GeV", "width": "width at 25–50 GeV"}
    return {title: shown(metrics, name) for name, title in titles.items()}


def _rate_ratio(versus: Json) -> dict[str, str]:
    title = f"22 GeV rate / {versus['model']}, equal efficiency"
    return {title: _missing_rate(versus) or shown(versus, RATE_RATIO)}


def _charge_and_interval(metrics: Json) -> dict[str, str]:
    titles = {"wrong_charge": "wrong charge (%)", "coverage_68": "68% interval holds (%)"}
    return {title: shown(metrics, name, 100) for name, title in titles.items() if name in metrics}


def _soft(figures: Json) -> str:
    """As counts, which may be a handful."""
    if not (tracks := figures["soft_passing_tracks"]):
        return "n/a"
    return f"{round(figures['soft_passing'] * tracks):,} of {tracks:,}"


def _missing_cut(metrics: Json) -> str | None:
    points = metrics["working_points"]
    tracks = points["validation_tracks"][points["threshold_gev"].index(MAIN_THRESHOLD_GEV)]
    if tracks < MIN_TRACKS_FOR_CUT:
        return f"n/a ({tracks} validation tracks at the threshold, of {MIN_TRACKS_FOR_CUT} needed)"
    return None


def _missing_rate(figures: Json) -> str | None:
    return f"n/a ({figures['no_rate']})" if figures.get("no_rate") else None
