"""The sections of a jet report, in order."""

from hepnets.jets.figures.classification import classification_sections
from hepnets.jets.figures.filters import filter_sections
from hepnets.jets.figures.inputs import input_section
from hepnets.jets.figures.overtraining import overtraining_sections, scored_training
from hepnets.jets.figures.panels import Outcomes
from hepnets.jets.figures.regression import regression_sections
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.objectives import judging
from hepnets.reporting.content import Section
from hepnets.training.protocols import Samples


def sections(jets: Digest, outcomes: Outcomes, samples: Samples[Jets] | None) -> list[Section]:
    """Models that are shown together are weighted as the first of them is."""
    first = next(iter(outcomes.values()))
    jets = jets.weighted(judging(first.calibration)["balance"])
    training = scored_training(samples.training, outcomes) if samples and samples.training else {}
    return [
        *(classification_sections(jets, outcomes, training) if jets.class_names else ()),
        *regression_sections(jets, outcomes),
        *overtraining_sections(training, outcomes),
        *([input_section(samples.judged, outcomes)] if samples else ()),
        *filter_sections(jets, {model: outcome.predictor for model, outcome in outcomes.items()}),
    ]
