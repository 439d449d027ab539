"""Jet tagging and regression, as the workflows see them: this module is a `Task`.

Keras and Matplotlib take seconds to import, so only the functions that need them do.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.core.files import Json, PathLike, Paths
from hepnets.core.patterns import expand
from hepnets.core.urls import without_secrets
from hepnets.data.rows import Fault, Predictions
from hepnets.data.splits import content_keys
from hepnets.errors import check_choice
from hepnets.export import firmware
from hepnets.jets import readers
from hepnets.jets.faults import faults as faults_for
from hepnets.jets.generator import DEMO_SAMPLE
from hepnets.jets.inspection import describe, recognises
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import Digest, contrasts, measure
from hepnets.jets.metrics import calibrate as cuts_from
from hepnets.jets.metrics.summary import TITLES, conditions, headline
from hepnets.jets.objectives import judging, objective_from_json
from hepnets.jets.quantities import quantities
from hepnets.jets.readers.mapping import load_mapping, names_of
from hepnets.jets.readers.selection import overlaid
from hepnets.reporting.content import Section
from hepnets.training.protocols import Outcome, Predictor, Samples
from hepnets.training.streams import FileStream, Stream

__all__ = ["conditions", "describe", "headline", "quantities", "recognises"]

NAME, ROWS = "jets", Jets
_INHERITED = (
    "mapping",
    "tree",
    "label",
    "target",
    "weight",
    "features",
    "collection",
    "max_particles",
    "cross_sections",
    "spectators",
)
# What each option, if given anew, makes obsolete among the inherited ones.
_REPLACES = {"mapping": ("tree", "label"), "classes": ("label",)}


def stream(
    files: Paths | Mapping[str, Paths],
    labelled: bool,
    reading: Json,
    trained_with: Json,
    needs: Collection[str] | None = None,
    whole: bool = False,
) -> FileStream[Jets]:
    if isinstance(files, Mapping):
        known = [name for name, *_ in trained_with.get("classes") or ()]
        for name in files if trained_with else ():  # or it would show only after the training
            check_choice("class of training files", name, known)
        files, reading = (), reading | {"classes": files}
    given = _given(reading)
    inherited = _inherited(given, trained_with)
    if needs is not None and not whole:
        inherited.pop("features", None)  # the model may take fewer
    more: Json = {"inherited": tuple(inherited), "needs": needs, "whole": whole}
    if labelled:  # or else every jet gets a score
        more["run_select"] = trained_with.get("select")
    return readers.stream(files, labelled=labelled, **inherited, **given, **more)


def faults(rows: Jets, labelled: bool, needs: Collection[str] | None) -> list[Fault]:
    return faults_for(rows, needs)


def recorded(reading: Json, trained_with: Json) -> Json:
    kept = _inherited(_given(reading), trained_with) | _given(reading)
    if "mapping" in kept and not isinstance(kept["mapping"], dict):
        kept["mapping"] = load_mapping(kept["mapping"])
    if cuts := overlaid(trained_with.get("select"), kept.pop("select", ())):
        kept["select"] = cuts
    if samples := kept.get("cross_sections"):
        kept["cross_sections"] = {without_secrets(name): pb for name, pb in samples.items()}
    if kept.get("classes"):
        classes = kept["classes"].items()
        kept["classes"] = [[name, *(Path(p).name for p in expand(ps))] for name, ps in classes]
    return kept


def demonstration(folder: Path) -> tuple[PathLike, list[str]]:
    return DEMO_SAMPLE, ["flow"]


def models() -> Mapping[str, Any]:
    import hepnets.jets.taggers  # noqa: F401 (it defines the built-in ones)
    from hepnets.training.definitions import definitions

    return definitions(NAME)


def students() -> Mapping[str, Any]:
    from hepnets.jets.firmware.circuits import STUDENTS

    return STUDENTS


def build(model: str, train: Stream, settings: Json, trained: Mapping[str, Predictor]) -> Predictor:
    from hepnets.jets.taggers import Tagger

    return Tagger.build(model, train, **settings)


def load(kind: str, folder: Path) -> Predictor:
    from hepnets.jets.firmware.ports import JetPorts
    from hepnets.jets.taggers import Tagger

    check_choice("kind of jet model", kind, (Tagger.kind, firmware.KIND))
    return Tagger.load(folder) if kind == Tagger.kind else firmware.load_student(JetPorts, folder)


def migrated(record: Json, predictor: Any) -> tuple[Json, Predictor]:
    """Format 1 never balanced, dropped class names for `label`, and cut only in reading."""
    reading = dict(record["reading"])
    mapping = reading.get("mapping", {})
    label, own = (names_of("label", r.get("label") or []) for r in (reading, mapping))
    if mapping and label and label != own:
        reading["mapping"] = {k: v for k, v in mapping.items() if k != "class_names"}
    changes = {
        "reading": reading,
        "calibration": record["calibration"] | {"features": predictor.inputs.features},
    }
    if predictor.kind != firmware.KIND:
        changes["settings"] = record["settings"] | {"balance": "none", "signal": ""}
        inputs = replace(predictor.inputs, max_particles=reading.get("max_particles"))
        predictor = replace(predictor, inputs=inputs)
    return record | changes, predictor


def unpredicted(rows: Jets, is_nan: np.ndarray) -> list[Fault]:
    unstored = np.zeros_like(is_nan) if rows.unstored is None else rows.unstored
    causes = {
        "the file lacks its constituents": unstored,
        "a value is too large for the network": is_nan & ~unstored,
    }
    return [Fault(cause, np.flatnonzero(holds)) for cause, holds in causes.items() if holds.any()]


def fold_keys(rows: Jets) -> np.ndarray:
    """Without an event number the highest pT stands for it, which a skim or a copy keeps."""
    groups = rows.grouped_by(np.arange(len(rows))).groups if rows.groups is None else rows.groups
    assert groups is not None
    return np.where(groups >> 32 < -1, content_keys(groups >> 32), groups)


def classes(calibration: Json) -> dict[str, str]:
    return {f"score_{index}": name for index, name in enumerate(calibration.get("classes", ()))}


def digest(predictor: Any, block: Jets) -> Digest:
    return Digest.of(predictor.objective.aligned(block))


def calibrate(predictor: Any, validation: Digest, columns: Predictions) -> Json:
    saved = predictor.objective.to_json() | {"features": predictor.inputs.features}
    return saved | cuts_from(validation, columns, balance=judging(saved)["balance"])


def recalibrated(calibration: Json, settings: Json) -> Json:
    for name in settings:
        check_choice("setting", name, judging({}))
    return calibration | objective_from_json(calibration).judged_with(settings).to_json()


def judge(digest: Digest, columns: Predictions, calibration: Json) -> Json:
    metrics = measure(digest, columns, **judging(calibration), calibration=calibration)
    return metrics | {"features": calibration.get("features", [])}


def ranked_by(metrics: Json) -> tuple[str, str]:
    name = "auc" if "auc" in metrics else "r2"
    return name, TITLES[name]


def contrast(digest: Digest, outcomes: Mapping[str, Outcome]) -> dict[str, Json]:
    predictions = {model: outcome.columns for model, outcome in outcomes.items()}
    return contrasts(digest, predictions, **judging(next(iter(outcomes.values())).calibration))


def sections(
    digest: Digest, outcomes: Mapping[str, Outcome], samples: Samples[Jets] | None = None
) -> list[Section]:
    from hepnets.jets.figures.report import sections

    return sections(digest, outcomes, samples)


def _given(reading: Json) -> Json:
    return {name: value for name, value in reading.items() if value is not None}


def _inherited(given: Json, trained_with: Json) -> Json:
    obsolete = [*given, *(old for name in _REPLACES if given.get(name) for old in _REPLACES[name])]
    return {n: trained_with[n] for n in _INHERITED if n in trained_with and n not in obsolete}
