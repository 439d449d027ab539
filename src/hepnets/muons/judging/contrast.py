"""Differences between models, with errors from a bootstrap whose replicas they share."""

from collections.abc import Mapping

import numpy as np

from hepnets.core.files import Json
from hepnets.muons.judging import study, trigger
from hepnets.muons.judging.spectrum import Spectrum
from hepnets.reporting.bootstrap import Bootstrap, ratio, with_errors

DEPLOYED_MODEL = "bdt"
RATE_RATIO = f"rate_{trigger.MAIN_THRESHOLD_GEV}_ratio"


def contrast(true_gev: np.ndarray, predicted_gev: Mapping[str, np.ndarray]) -> dict[str, Json]:
    """Each model's rate and F1 against the baseline (`bdt`, or else the first) and the first.

    Rates are compared at equal efficiency. A cut from validation tracks has an error of its own,
    often larger than the gap between two models, so each is fixed anew on the judged tracks.
    """
    bootstrap = Bootstrap.of(len(true_gev))
    spectrum = Spectrum.of(true_gev, bootstrap)
    rate, f1 = {}, {}
    for model, predicted in predicted_gev.items():
        rate[model] = trigger.rate_at_equal_efficiency(true_gev, predicted, spectrum)
        f1[model], _ = study.f1_and_accuracy(true_gev, predicted, bootstrap)

    def versus(model: str, other: str) -> Json:
        figures = {RATE_RATIO: ratio(rate[model], rate[other])}
        for pt in study.QUOTED_GEV:
            figures[f"f1_{pt}_difference"] = f1[model][:, pt] - f1[other][:, pt]
        reason = spectrum.why_no_rate(trigger.MAIN_THRESHOLD_GEV)
        return {"model": other, **with_errors(figures), "no_rate": reason}

    first = next(iter(predicted_gev))
    forests = [model for model in predicted_gev if model.partition(":")[0] == DEPLOYED_MODEL]
    baseline = min(forests, key=len, default=first)  # the one without settings, if it is there
    return {
        model: {"versus_baseline": versus(model, baseline), "versus_first": versus(model, first)}
        for model in predicted_gev
    }
