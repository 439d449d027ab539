"""Muon momentum, as the workflows see it: this module is a `Task`.

Keras and Matplotlib take seconds to import, so only the functions that need them do.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.core.files import Json, PathLike, Paths
from hepnets.data.rows import Fault, Predictions
from hepnets.data.splits import content_keys
from hepnets.errors import InputError, check_choice
from hepnets.export import firmware
from hepnets.muons.inputs import quantities
from hepnets.muons.inspection import describe, recognises
from hepnets.muons.judging import metrics
from hepnets.muons.judging.contrast import contrast as paired
from hepnets.muons.judging.digest import Digest
from hepnets.muons.judging.metrics import judge
from hepnets.muons.judging.summary import headline
from hepnets.muons.readers import sources_for
from hepnets.muons.readers.faults import MAX_Q_OVER_PT
from hepnets.muons.tracks import CSC_SLOTS, PHI, THETA, Tracks, combination_name
from hepnets.muons.writers import simulate_to_file
from hepnets.reporting.content import Section
from hepnets.training.protocols import Outcome, Predictor
from hepnets.training.streams import FileStream, Stream

__all__ = ["describe", "headline", "judge", "quantities", "recognises"]

NAME, ROWS = "muons", Tracks
_READING_OPTIONS = ("keep", "bad_rows")
_DEMO_TRACKS = 300_000


def stream(
    files: Paths | Mapping[str, Paths],
    labelled: bool,
    reading: Json,
    trained_with: Json,
    needs: Collection[str] | None = None,
    whole: bool = False,
) -> FileStream[Tracks]:
    """Both formats give the same units, so nothing carries over from `trained_with`."""
    if isinstance(files, Mapping):
        raise InputError(f"muon files have no classes, such as {', '.join(files)}")
    for option in filter(reading.get, reading):
        check_choice("option for muon files", option, _READING_OPTIONS)
    keep, bad_rows = reading.get("keep") or (), reading.get("bad_rows") or "error"
    return FileStream(Tracks, sources_for(needs, files, labelled, keep, bad_rows))


def faults(rows: Tracks, labelled: bool, needs: Collection[str] | None) -> list[Fault]:
    size = np.abs(rows.q_over_pt) if labelled else np.ones(0)
    bad = np.flatnonzero(~((size > 0) & (size <= MAX_Q_OVER_PT)))
    return [Fault(f"q/pT is NaN, zero or over {MAX_Q_OVER_PT:g} per GeV", bad)] if len(bad) else []


def recorded(reading: Json, trained_with: Json) -> Json:
    return {"bad_rows": reading["bad_rows"]} if reading.get("bad_rows") else {}


def demonstration(folder: Path) -> tuple[PathLike, list[str]]:
    simulate_to_file(tracks := folder / "simulated_tracks.npz", _DEMO_TRACKS, seed=0)
    return tracks, ["compact", "bdt", "gnn:epochs=5"]


def models() -> Mapping[str, Any]:
    import hepnets.muons.models  # noqa: F401 (it defines the built-in ones)
    from hepnets.training.definitions import definitions

    return definitions(NAME)


def students() -> Mapping[str, Any]:
    from hepnets.muons.firmware.circuits import STUDENTS

    return STUDENTS


def build(model: str, train: Stream, settings: Json, trained: Mapping[str, Predictor]) -> Predictor:
    from hepnets.muons.models import build

    return build(model, train, settings, trained)


def load(kind: str, folder: Path) -> Predictor:
    from hepnets.muons.firmware.ports import MuonPorts
    from hepnets.muons.models import load

    return firmware.load_student(MuonPorts, folder) if kind == firmware.KIND else load(kind, folder)


def migrated(record: Json, predictor: Any) -> tuple[Json, Predictor]:
    """Format 1 recorded a study network's own learning rate as None."""
    return record | {"settings": getattr(predictor, "settings", record["settings"])}, predictor


def unpredicted(rows: Tracks, is_nan: np.ndarray) -> list[Fault]:
    combinations = rows.combination
    return [
        Fault(
            f"training saw no track with just the stations {combination_name(combination)}",
            np.flatnonzero(is_nan & (combinations == combination)),
        )
        for combination in np.unique(combinations[is_nan]).tolist()
    ]


def fold_keys(rows: Tracks) -> np.ndarray:
    if rows.groups is not None:
        return rows.groups
    angles = np.rint(rows.hits[:, : len(CSC_SLOTS), [PHI, THETA]]).astype(np.int64)
    return content_keys(
        angles.reshape(-1, 2 * len(CSC_SLOTS)) @ 61 ** np.arange(2 * len(CSC_SLOTS))
    )


def classes(calibration: Json) -> dict[str, str]:
    return {}


def digest(predictor: Predictor, block: Tracks) -> Digest:
    return Digest.of(block)


def calibrate(predictor: Predictor, validation: Digest, columns: Predictions) -> Json:
    return metrics.calibrate(validation.pt_gev, columns["pt"])


def recalibrated(calibration: Json, settings: Json) -> Json:
    for name in settings:
        raise InputError(f"--{name} is for jets, and this is a muon run")
    return calibration


def contrast(digest: Digest, outcomes: Mapping[str, Outcome]) -> dict[str, Json]:
    return paired(digest.pt_gev, {name: one.columns["pt"] for name, one in outcomes.items()})


def ranked_by(metrics: Json) -> tuple[str, str]:
    return "f1_20", "F1 at 20 GeV"


def conditions(metrics: Json) -> dict[str, str]:
    return {}


def sections(digest: Digest, outcomes: Mapping[str, Outcome], samples: Any = None) -> list[Section]:
    from hepnets.muons.judging.report import sections

    return sections({name: outcome.metrics for name, outcome in outcomes.items()})
