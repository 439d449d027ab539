"""Each model's figures on jets that it was trained on, beside those on jets that it never saw."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hepnets.data.rows import Predictions
from hepnets.jets.figures.panels import Outcomes
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import estimates
from hepnets.jets.metrics.digest import Digest
from hepnets.jets.metrics.summary import TITLES
from hepnets.jets.objectives import judging
from hepnets.reporting.bootstrap import with_errors
from hepnets.reporting.content import Section, Table, shown
from hepnets.training.folds import Folds


class Scored(NamedTuple):
    jets: Digest
    columns: Predictions


def scored_training(training: Jets, outcomes: Outcomes) -> dict[str, Scored]:
    scored = {}
    for model, outcome in outcomes.items():
        predictor: Any = outcome.predictor
        predictor = predictor.having_seen() if isinstance(predictor, Folds) else predictor
        jets, columns = predictor.objective.aligned(training), predictor.predict(training)
        balance = judging(outcome.calibration)["balance"]
        scored[model] = Scored(Digest.of_truth(jets).weighted(balance), columns)
    return scored


def overtraining_sections(scored: Mapping[str, Scored], outcomes: Outcomes) -> list[Section]:
    rows = []
    for model, (jets, columns) in scored.items():
        tested = outcomes[model].metrics
        trained = with_errors(estimates(jets, columns, tested.get("signal")))
        rows += [
            [model, TITLES[name], shown(trained, name), shown(tested, name)]
            for name in ("auc", "accuracy", "rmse", "r2")
            if name in trained
        ]
    if not rows:
        return []
    table = Table("", ["model", "figure", f"on {len(jets):,} training jets", "on test jets"], rows)
    text = "An overtrained model does better on its training jets, by more than the errors."
    return [Section("Overtraining", [table], text)]
