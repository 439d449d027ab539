"""Jet tagging and regression, as the workflows see them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, expand
from hepnets.jets import inspection
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import Digest, contrasts, headline, measure
from hepnets.jets.metrics.classification import working_points
from hepnets.jets.readers.mapping import load_mapping
from hepnets.jets.streaming import stream
from hepnets.reporting.content import Section, Table
from hepnets.training.protocols import Outcome, Predictions, Predictor, Task
from hepnets.training.streams import FileStream, Stream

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

    def stream(
        self, paths: Sequence[PathLike], *, labelled: bool, reading: Json, trained_with: Json
    ) -> FileStream[Jets]:
        given = {name: value for name, value in reading.items() if value is not None}
        obsolete = [old for name in _REPLACES if given.get(name) for old in _REPLACES[name]]
        inherited = {
            n: trained_with[n] for n in _INHERITED if n in trained_with and n not in obsolete
        }
        return stream(paths, labelled=labelled, **(inherited | given))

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
        self,
        model: str,
        train: Jets | Stream[Jets],
        settings: Json,
        trained: Mapping[str, Predictor[Jets]],
    ) -> Tagger:
        from hepnets.jets.taggers import Tagger

        return Tagger.build(model, train, **settings)

    def load(self, kind: str, folder: Path) -> Tagger:
        from hepnets.jets.taggers import Tagger

        if kind != "tagger":
            raise InputError(f"{folder}: holds a jet model of the unknown kind {kind!r}")
        return Tagger.load(folder)

    def digest(self, predictor: Predictor[Jets], block: Jets) -> Digest:
        return Digest.of(_tagger(predictor).objective.aligned(block))

    def calibrate(
        self, predictor: Predictor[Jets], validation: Digest, columns: Predictions
    ) -> Json:
        """The model's classes or targets, and the cut that keeps half of each class."""
        cuts = {} if validation.targets else {"cuts_50": working_points(validation, columns)}
        return _tagger(predictor).objective.to_json() | cuts

    def judge(self, digest: Digest, columns: Predictions, calibration: Json) -> Json:
        return measure(digest, columns)

    def contrast(self, digest: Digest, outcomes: Mapping[str, Outcome[Jets]]) -> dict[str, Json]:
        predictions = {model: outcome.columns for model, outcome in outcomes.items()}
        return contrasts(digest, predictions)

    def headline(self, metrics: Json) -> dict[str, str]:
        return headline(metrics)

    def sections(self, digest: Digest, outcomes: Mapping[str, Outcome[Jets]]) -> list[Section]:
        from hepnets.jets.figures.classification import classification_sections
        from hepnets.jets.figures.filters import filter_sections
        from hepnets.jets.figures.regression import regression_sections

        draw = regression_sections if digest.targets else classification_sections
        taggers = {model: _tagger(outcome.predictor) for model, outcome in outcomes.items()}
        return [*draw(digest, outcomes), *filter_sections(digest, taggers)]


def _tagger(predictor: Predictor[Jets]) -> Tagger:
    return cast("Tagger", predictor)


TASK: Task[Jets] = JetTask()
