"""Jet tagging and regression, as the workflows see them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import Json, PathLike
from hepnets.core.patterns import expand
from hepnets.data.rows import Fault, Predictions
from hepnets.jets import inspection
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import Digest, conditions, contrasts, headline, measure
from hepnets.jets.metrics.classification import working_points
from hepnets.jets.objectives import judging, objective_from_json
from hepnets.jets.quantities import quantities
from hepnets.jets.readers.mapping import load_mapping, names_of
from hepnets.jets.streaming import stream
from hepnets.reporting.content import Section, Table
from hepnets.training.protocols import Outcome, Predictor, Quantity, Task
from hepnets.training.streams import FileStream, Stream

if TYPE_CHECKING:
    from hepnets.jets.taggers import Tagger

_INHERITED = (
    "mapping",
    "tree",
    "label",
    "target",
    "weight",
    "features",
    "collection",
    "max_particles",
)
# What each option, if given anew, makes obsolete among the inherited ones.
_REPLACES = {"mapping": ("tree", "label"), "classes": ("label", "target")}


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

    def needs(self, model: str, settings: Json, trained: Predictor[Jets] | None = None) -> set[str]:
        from hepnets.jets.taggers import models

        if trained:
            return set(_tagger(trained).features)
        return models.needs(model, settings) if model in models.MODELS else set()

    def stream(
        self,
        paths: Sequence[PathLike],
        *,
        labelled: bool,
        reading: Json,
        trained_with: Json,
        needs: Collection[str] | None = None,
        whole: bool = False,
    ) -> FileStream[Jets]:
        given = _given(reading)
        inherited = _inherited(given, trained_with)
        if needs is not None and not whole:
            inherited.pop("features", None)  # the model may take fewer
        more: Json = {"inherited": tuple(inherited), "needs": needs, "whole": whole}
        return stream(paths, labelled=labelled, **inherited, **given, **more)

    def recorded(self, reading: Json, trained_with: Json | None = None) -> Json:
        kept = _inherited(_given(reading), trained_with or {}) | _given(reading)
        if "mapping" in kept and not isinstance(kept["mapping"], dict):
            kept["mapping"] = load_mapping(kept["mapping"])
        if kept.get("classes"):
            classes = kept["classes"].items()
            kept["classes"] = [[name, *(Path(p).name for p in expand(ps))] for name, ps in classes]
        return kept

    def migrated(self, record: Json, predictor: Predictor[Jets]) -> tuple[Json, Predictor[Jets]]:
        """Format 1 never balanced, dropped class names for `label`, and cut only in reading."""
        tagger, reading = _tagger(predictor), dict(record["reading"])
        mapping = reading.get("mapping", {})
        label, own = (names_of("label", r.get("label") or []) for r in (reading, mapping))
        if mapping and label and label != own:
            reading["mapping"] = {k: v for k, v in mapping.items() if k != "class_names"}
        changes = {
            "reading": reading,
            "calibration": record["calibration"] | {"features": tagger.features},
        }
        if predictor.kind == "tagger":
            changes["settings"] = record["settings"] | {"balance": "none", "signal": ""}
            inputs = replace(tagger.inputs, max_particles=reading.get("max_particles"))
            predictor = replace(tagger, inputs=inputs)
        return record | changes, predictor

    def check(self, predictor: Predictor[Jets], rows: Jets) -> None:
        tagger = _tagger(predictor)
        tagger.objective.aligned(rows)
        tagger.inputs.check(rows, tagger.model)

    def quantities(self, rows: Jets, needs: Collection[str]) -> Iterator[Quantity]:
        return quantities(rows, needs)

    def unpredicted(self, rows: Jets, is_nan: np.ndarray) -> list[Fault]:
        return [Fault("a value is too large for the network", np.flatnonzero(is_nan))]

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
        """The model's objective and features, and the cut that keeps half of each class."""
        tagger = _tagger(predictor)
        cuts = {} if validation.targets else {"cuts_50": working_points(validation, columns)}
        return tagger.objective.to_json() | {"features": tagger.features} | cuts

    def recalibrated(self, calibration: Json, settings: Json) -> Json:
        for name in settings.keys() - judging({}).keys():
            raise unknown_name("setting", name, judging({}))
        return calibration | objective_from_json(calibration).judged_with(settings).to_json()

    def judge(self, digest: Digest, columns: Predictions, calibration: Json) -> Json:
        metrics = measure(digest, columns, **judging(calibration))
        return metrics | {"features": calibration.get("features", [])}

    def contrast(self, digest: Digest, outcomes: Mapping[str, Outcome[Jets]]) -> dict[str, Json]:
        predictions = {model: outcome.columns for model, outcome in outcomes.items()}
        return contrasts(digest, predictions, **_judging(outcomes))

    def headline(self, metrics: Json) -> dict[str, str]:
        return headline(metrics)

    def conditions(self, metrics: Json) -> dict[str, str]:
        return conditions(metrics)

    def sections(self, digest: Digest, outcomes: Mapping[str, Outcome[Jets]]) -> list[Section]:
        from hepnets.jets.figures.classification import classification_sections
        from hepnets.jets.figures.filters import filter_sections
        from hepnets.jets.figures.regression import regression_sections

        draw = regression_sections if digest.targets else classification_sections
        taggers = {model: _tagger(outcome.predictor) for model, outcome in outcomes.items()}
        digest = digest.weighted(_judging(outcomes)["balance"])
        return [*draw(digest, outcomes), *filter_sections(digest, taggers)]


def _given(reading: Json) -> Json:
    return {name: value for name, value in reading.items() if value is not None}


def _inherited(given: Json, trained_with: Json) -> Json:
    obsolete = [*given, *(old for name in _REPLACES if given.get(name) for old in _REPLACES[name])]
    return {n: trained_with[n] for n in _INHERITED if n in trained_with and n not in obsolete}


def _judging(outcomes: Mapping[str, Outcome[Jets]]) -> Json:
    """What models share is judged as the first of them is."""
    return judging(next(iter(outcomes.values())).calibration)


def _tagger(predictor: Predictor[Jets]) -> Tagger:
    return cast("Tagger", predictor)


TASK: Task[Jets] = JetTask()
