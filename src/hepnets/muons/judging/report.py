"""The sections of a muon report, drawn from metrics alone."""

from hepnets.core.files import Json
from hepnets.muons.judging import deployed, plots, zero_bias_report
from hepnets.muons.judging.contrast import RATE_RATIO
from hepnets.muons.judging.drawing import Models, has_values
from hepnets.muons.judging.plateau import HARD_GEV, SOFT_GEV
from hepnets.muons.judging.plateau_report import displaced_section, plateau_section
from hepnets.muons.judging.spectrum import POWER, SOFTEST_GEV
from hepnets.muons.judging.study import QUOTED_GEV
from hepnets.muons.judging.trigger import MAIN_THRESHOLD_GEV, MIN_TRACKS_FOR_CUT
from hepnets.reporting.content import Plot, Section, Table, figures_table, shown


def sections(models: Models) -> list[Section]:
    """The report of one model, or of several overlaid. Sections without content are left out."""
    label, first = next(iter(models.items()))
    if "zero_bias" in first:
        return [zero_bias_report.section(label, first)]
    overlaid = {**models, **({deployed.NAME: first["deployed"]} if "deployed" in first else {})}
    parts = [
        _unpredicted(models),
        _deployed(models),
        _comparison(models),
        _trigger(overlaid),
        plateau_section(overlaid),
        displaced_section(overlaid),
        None if "deployed" in first else _study(models),
        _resolution(overlaid),
        _charge_and_interval(overlaid),
    ]
    return [section for section in parts if section]


def _unpredicted(models: Models) -> Section | None:
    rows = []
    for model, metrics in models.items():
        bins = metrics["by_combination"]
        for stations, count in zip(bins["stations"], bins["unpredicted"], strict=True):
            if count:
                rows.append([model, stations, f"{count:,}", f"{count / metrics['tracks']:.2%}"])
    if not rows:
        return None
    return Section(
        "Tracks without a prediction",
        [Table("", ("model", "stations", "tracks", "of all tracks"), rows)],
        "A model predicts nothing for a station combination that it never saw in training. These "
        "tracks fail every cut, which lowers F1, efficiency and rate. They are left out of MAE, "
        "resolution, bias, charge and coverage.",
    )


def _deployed(models: Models) -> Section | None:
    if not (theirs := next(iter(models.values())).get("deployed")):
        return None
    versus = {model: metrics["versus_deployed"] for model, metrics in models.items()}
    columns = {
        "width / deployed": ("width_ratio", 1),
        "cut (GeV)": ("cut_gev", 1),
        f"under {SOFT_GEV} GeV, passing (%)": ("soft_passing", 100),
    }
    if has_values(models, "versus_deployed", RATE_RATIO):
        columns["22 GeV rate / deployed"] = (RATE_RATIO, 1)
    nominal = theirs | {"width_ratio": 1, RATE_RATIO: 1, "cut_gev": MAIN_THRESHOLD_GEV}
    return Section(
        "Against the deployed trigger",
        [figures_table("At equal efficiency", versus | {deployed.NAME: nominal}, columns)],
        f"The deployed pT is scaled up, here by {theirs['scale']:.2f}. It is cut at the nominal "
        "threshold, and that scale is divided out of its width, resolution and bias. In this table "
        f"each model is cut so as to pass as many muons above {HARD_GEV} GeV as the deployed "
        "trigger does. If that trigger chose these events, its efficiency is flattered.",
    )


def _comparison(models: Models) -> Section | None:
    first = next(iter(models.values()))
    if len(models) == 1 or "versus_baseline" not in first:
        return None
    columns = {"22 GeV rate ratio at equal efficiency": (RATE_RATIO, 1)}
    if "deployed" not in first:
        columns |= {f"ΔF1 at {pt} GeV": (f"f1_{pt}_difference", 1) for pt in QUOTED_GEV}
    elif first["no_rate"]:
        return None
    # One table if the first model is the baseline.
    references = {first[key]["model"]: key for key in ("versus_baseline", "versus_first")}
    items: list[Plot | Table] = []
    for other, key in references.items():
        differences = {model: metrics[key] for model, metrics in models.items() if model != other}
        items.append(figures_table(f"Against {other}", differences, columns))
    if has_values(models, "versus_baseline", RATE_RATIO):
        items.append(Plot(plots.rate_ratios(models), "Lower is better."))
    return Section(
        "Paired comparison",
        items,
        "Rates are compared at equal efficiency: each model's cut is fixed on the judged tracks, "
        "to pass 90% of those from 22 to 24.5 GeV, and again in every bootstrap replica. All "
        "models share the replicas. The errors are those of the judged sample, and leave out the "
        "scatter between trainings." + _no_rate_note("ratio", first["versus_baseline"]["no_rate"]),
    )


def _trigger(models: Models) -> Section:
    captions = {
        False: "Turn-on curves. A steeper one lets less rate through.",
        True: "Their tails, which make the rate.",
    }
    items: list[Plot | Table] = [
        Plot(plots.turn_on(models, logarithmic), caption)
        for logarithmic, caption in captions.items()
        if plots.has_turn_on(models, logarithmic)
    ]
    if has_values(models, "working_points", "rate"):
        items.append(Plot(plots.rate_curve(models), "The rate at each threshold's cut."))
    points = next(iter(models.values()))["working_points"]
    if len(models.keys() - {deployed.NAME}) == 1:
        items.append(_working_points_table(points))
    else:
        columns = {"efficiency (%)": ("efficiency_22", 100), "rate (‰)": ("rate_22", 1000)}
        items.append(figures_table("At each one's own 22 GeV cut", models, columns))
    reasons = zip(points["threshold_gev"], points["no_rate"], strict=True)
    lowest, reason = next((pair for pair in reasons if pair[1]), (None, None))
    return Section(
        "Trigger",
        items,
        "Each cut passed 90% of the validation tracks just above its threshold; neighbours whose "
        "cuts would fall share one, from their tracks together. A rate's error "
        f"includes the cut's own. A threshold has no cut (n/a) if under {MIN_TRACKS_FOR_CUT} such "
        "tracks were there, or over a tenth of them had no prediction. The rate is the fraction of "
        f"muons that pass, weighted from this sample's spectrum to one that falls as pT^−{-POWER} "
        f"from {SOFTEST_GEV} GeV. It leaves out fake tracks and pile-up."
        + _no_rate_note(f"from the {lowest} GeV threshold up", reason),
    )


def _working_points_table(points: Json) -> Table:
    rows = []
    for place, threshold in enumerate(points["threshold_gev"]):
        point = {name: values[place] for name, values in points.items()}
        cut = [str(threshold), f"{point['validation_tracks']:,}", shown(point, "cut_gev")]
        rows.append([*cut, shown(point, "efficiency", 100), shown(point, "rate", 1000)])
    header = ("threshold (GeV)", "validation tracks", "cut (GeV)", "efficiency (%)", "rate (‰)")
    return Table("Working points", header, rows)


def _no_rate_note(which: str, reason: str | None) -> str:
    return f" There is no rate {which}, as the sample has {reason}." if reason else ""


def _study(models: Models) -> Section:
    captions = {
        "mae": "Mean absolute error of tracks with true pT within 10 GeV of the threshold.",
        "f1": "F1 of 'predicted pT ≥ threshold' against 'true pT ≥ threshold'.",
        "accuracy": "The fraction of tracks on the right side of the threshold.",
    }
    columns = {
        f"{title} at {pt} GeV": (f"{name}_{pt}", scale)
        for name, title, scale in (("mae", "MAE", 1), ("f1", "F1", 1), ("accuracy", "% right", 100))
        for pt in QUOTED_GEV
    }
    curves = [
        Plot(plots.study_curve(models, name), text)
        for name, text in captions.items()
        if has_values(models, "study_curves", name)
    ]
    return Section("The study's curves", [*curves, figures_table("", models, columns)])


def _resolution(models: Models) -> Section | None:
    groups = {"by_pt": "pT", "by_eta": "|η|", "by_combination": "stations, commonest first"}
    items = [
        Plot(
            plots.binned(models, group, name),
            f"{name.capitalize()} by {variable}.",
            f"{name} {group}",
        )
        for group, variable in groups.items()
        for name in ("resolution", "bias")
        if has_values(models, group, name)
    ]
    text = (
        "Of predicted / true pT − 1, the bias is the median and the resolution is half the width "
        "of the central 68%. Bins of η and stations hold every pT, in this sample's mixture. "
        "Where predictions level off at high pT, the resolution shrinks only because they are low."
    )
    return Section("Resolution and bias", items, text) if items else None


def _charge_and_interval(models: Models) -> Section | None:
    captions = {
        "wrong_charge": "The charge is lost as tracks straighten.",
        "coverage_68": "An interval that holds 68% of all tracks need not do so at each true pT.",
    }
    items: list[Plot | Table] = [
        Plot(plots.binned(models, "by_pt", name), caption)
        for name, caption in captions.items()
        if has_values(models, "by_pt", name)
    ]
    if not items:
        return None
    giving = {model: metrics for model, metrics in models.items() if captions.keys() & metrics}
    columns = {"wrong charge (%)": ("wrong_charge", 100), "in interval (%)": ("coverage_68", 100)}
    return Section("Charge and interval", [*items, figures_table("", giving, columns)])
