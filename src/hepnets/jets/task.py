"""Jet tagging and regression, as the workflows see them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, expand
from hepnets.jets import inspection
from hepnets.jets.jets import Columns, Jets
from hepnets.jets.metrics import contrasts, headline, measure
from hepnets.jets.metrics.classification import working_points
from hepnets.jets.objectives import objective_from_json
from hepnets.jets.readers import read
from hepnets.jets.readers.mapping import load_mapping
from hepnets.reporting.content import Section, Table
from hepnets.training.protocols import Outcome, Predictor, Task

if TYPE_CHECKING:
    from hepnets.jets.taggers import Tagger

_INHERITED = ("mapping", "label", "target", "weight", "features", "collection", "max_particles")
# What each option, if given anew, makes obsolete among the inherited ones.
_REPLACES = {"mapping": ("label", "weight"), "classes": ("label", "target")}


class JetTask:
    """Keras and Matplotlib take seconds to import, so only the methods that need them do."""

    name = "jets"

    @property
    def models(self) -> Sequence[str]:
        from hepnets.jets.taggers import MODELS

        return list(MODELS)

    def settings(self, model: str) -> Json:
        from hepnets.jets.taggers import default_settings

        return default_settings(model)

    def read(
        self, paths: Sequence[PathLike], *, labelled: bool, reading: Json, trained_with: Json
    ) -> Jets:
        given = {name: value for name, value in reading.items() if value is not None}
        obsolete = [old for name in _REPLACES if given.get(name) for old in _REPLACES[name]]
        inherited = {
            n: trained_with[n] for n in _INHERITED if n in trained_with and n not in obsolete
        }
        return read(paths, labelled=labelled, **(inherited | given))

    def recorded(self, reading: Json) -> Json:
        kept = {name: value for name, value in reading.items() if value is not None}
        if "mapping" in kept and not isinstance(kept["mapping"], dict):
            kept["mapping"] = load_mapping(kept["mapping"])
        if kept.get("classes"):
            classes = kept["classes"].items()
            kept["classes"] = [[name, *(Path(p).name for p in expand(ps))] for name, ps in classes]
        return kept

    def recognises(self, path: PathLike) -> bool:
        return inspection.recognises(path)

    def describe(self, path: PathLike, reading: Json) -> list[Table]:
        return inspection.describe(path, **reading)

    def build(
        self, model: str, train: Jets, settings: Json, trained: Mapping[str, Predictor[Jets]]
    ) -> Tagger:
        from hepnets.jets.taggers import Tagger

        return Tagger.build(model, train, **settings)

    def load(self, kind: str, folder: Path) -> Tagger:
        from hepnets.jets.taggers import Tagger

        if kind != "tagger":
            raise InputError(f"{folder}: holds a jet model of the unknown kind {kind!r}")
        return Tagger.load(folder)

    def calibrate(self, predictor: Predictor[Jets], validation: Jets) -> Json:
        """The model's classes or targets, and the cut that keeps half of each class."""
        objective = _tagger(predictor).objective
        jets = objective.aligned(validation)
        cuts = {} if jets.targets else {"cuts_50": working_points(jets, predictor.predict(jets))}
        return objective.to_json() | cuts

    def judge(self, data: Jets, columns: Columns, calibration: Json) -> Json:
        return measure(objective_from_json(calibration).aligned(data), columns)

    def contrast(self, data: Jets, outcomes: Mapping[str, Outcome[Jets]]) -> dict[str, Json]:
        predictions = {model: outcome.columns for model, outcome in outcomes.items()}
        return contrasts(_aligned(data, outcomes), predictions)

    def headline(self, metrics: Json) -> dict[str, str]:
        return headline(metrics)

    def sections(self, data: Jets, outcomes: Mapping[str, Outcome[Jets]]) -> list[Section]:
        from hepnets.jets.figures.classification import classification_sections
        from hepnets.jets.figures.filters import filter_sections
        from hepnets.jets.figures.regression import regression_sections

        jets = _aligned(data, outcomes)
        draw = regression_sections if jets.targets else classification_sections
        taggers = {model: _tagger(outcome.predictor) for model, outcome in outcomes.items()}
        return [*draw(jets, outcomes), *filter_sections(jets, taggers)]


def _tagger(predictor: Predictor[Jets]) -> Tagger:
    return cast("Tagger", predictor)


def _aligned(data: Jets, outcomes: Mapping[str, Outcome[Jets]]) -> Jets:
    """Models that are compared were trained on the same jets, so they share their classes."""
    return _tagger(next(iter(outcomes.values())).predictor).objective.aligned(data)


TASK: Task[Jets] = JetTask()
