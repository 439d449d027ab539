"""Muon momentum as a task of the workflows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import Json, PathLike
from hepnets.data.rows import Fault, Predictions
from hepnets.muons import inputs, inspection
from hepnets.muons.judging import metrics, summary
from hepnets.muons.judging.contrast import contrast
from hepnets.muons.judging.digest import Digest
from hepnets.muons.readers import sources_for
from hepnets.muons.tracks import SLOTS, Tracks, combination_name
from hepnets.reporting.content import Section, Table
from hepnets.training.protocols import Outcome, Predictor, Quantity, Task
from hepnets.training.streams import FileStream, Stream

_READING_OPTIONS = ("keep", "bad_rows")


class MuonTask:
    """Keras and Matplotlib are imported where they are needed, so that inspecting stays quick."""

    name = "muons"

    @property
    def models(self) -> Sequence[str]:
        from hepnets.muons.models import MODELS

        return tuple(MODELS)

    def settings(self, model: str) -> Json:
        from hepnets.muons.models import settings

        return settings(model)

    def build(
        self,
        model: str,
        train: Tracks | Stream[Tracks],
        settings: Json,
        trained: Mapping[str, Predictor[Tracks]],
    ) -> Predictor[Tracks]:
        from hepnets.muons.models import build

        return build(model, train, settings, trained)

    def load(self, kind: str, folder: Path) -> Predictor[Tracks]:
        from hepnets.muons.models import load

        return load(kind, folder)

    def needs(
        self, model: str, settings: Json, trained: Predictor[Tracks] | None = None
    ) -> set[str]:
        return inputs.needs(model, settings)

    def stream(
        self,
        paths: Sequence[PathLike],
        *,
        labelled: bool,
        reading: Json,
        trained_with: Json,
        needs: Collection[str] | None = None,
        whole: bool = False,
    ) -> FileStream[Tracks]:
        """Both formats give the same units, so nothing carries over from `trained_with`."""
        for option, value in reading.items():
            if value and option not in _READING_OPTIONS:
                raise unknown_name("option for muon files", option, _READING_OPTIONS)
        keep, bad_rows = reading.get("keep") or (), reading.get("bad_rows") or "error"
        return FileStream(Tracks, sources_for(needs, paths, labelled, keep, bad_rows))

    def recorded(self, reading: Json, trained_with: Json | None = None) -> Json:
        return {"bad_rows": reading["bad_rows"]} if reading.get("bad_rows") else {}

    def migrated(
        self, record: Json, predictor: Predictor[Tracks]
    ) -> tuple[Json, Predictor[Tracks]]:
        return record, predictor

    def check(self, predictor: Predictor[Tracks], rows: Tracks) -> None:
        if getattr(predictor, "settings", {}).get("slots") == "all":
            rows.slot_hits(len(SLOTS))

    def quantities(self, rows: Tracks, needs: Collection[str]) -> Iterator[Quantity]:
        return inputs.quantities(rows, needs)

    def unpredicted(self, rows: Tracks, is_nan: np.ndarray) -> list[Fault]:
        combinations = rows.combination
        return [
            Fault(
                f"training saw no track with just the stations {combination_name(combination)}",
                np.flatnonzero(is_nan & (combinations == combination)),
            )
            for combination in np.unique(combinations[is_nan]).tolist()
        ]

    def recognises(self, path: PathLike) -> bool:
        return inspection.recognises(path)

    def describe(self, path: PathLike, reading: Json) -> list[Table]:
        return inspection.describe(path)

    def digest(self, predictor: Predictor[Tracks], block: Tracks) -> Digest:
        return Digest.of(block)

    def calibrate(
        self, predictor: Predictor[Tracks], validation: Digest, columns: Predictions
    ) -> Json:
        return metrics.calibrate(validation.pt_gev, columns["pt"])

    def recalibrated(self, calibration: Json, settings: Json) -> Json:
        for name in settings:
            raise InputError(f"--{name} is for jets, and this is a muon run")
        return calibration

    def judge(self, digest: Digest, columns: Predictions, calibration: Json) -> Json:
        return metrics.judge(digest, columns, calibration)

    def contrast(self, digest: Digest, outcomes: Mapping[str, Outcome[Tracks]]) -> dict[str, Json]:
        return contrast(digest.pt_gev, {name: one.columns["pt"] for name, one in outcomes.items()})

    def headline(self, metrics: Json) -> dict[str, str]:
        return summary.headline(metrics)

    def conditions(self, metrics: Json) -> dict[str, str]:
        return {}

    def sections(self, digest: Digest, outcomes: Mapping[str, Outcome[Tracks]]) -> list[Section]:
        from hepnets.muons.judging.report import sections

        return sections({name: outcome.metrics for name, outcome in outcomes.items()})


TASK: Task[Tracks] = MuonTask()
