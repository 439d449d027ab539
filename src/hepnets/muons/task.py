"""Muon momentum as a task of the workflows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hepnets.errors import unknown_name
from hepnets.files import Json, PathLike
from hepnets.muons import inspection
from hepnets.muons.judging import metrics, summary
from hepnets.muons.judging.contrast import contrast
from hepnets.muons.judging.digest import Digest
from hepnets.muons.streaming import stream
from hepnets.muons.tracks import Tracks
from hepnets.reporting.content import Section, Table
from hepnets.training.protocols import Outcome, Predictions, Predictor, Task
from hepnets.training.streams import FileStream, Stream

_READING_OPTIONS = ("keep",)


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

    def stream(
        self, paths: Sequence[PathLike], *, labelled: bool, reading: Json, trained_with: Json
    ) -> FileStream[Tracks]:
        """Both formats give the same units, so nothing carries over from `trained_with`."""
        for option, value in reading.items():
            if value and option not in _READING_OPTIONS:
                raise unknown_name("option for muon files", option, _READING_OPTIONS)
        return stream(paths, labelled=labelled, keep=reading.get("keep") or ())

    def recorded(self, reading: Json) -> Json:
        return {}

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

    def judge(self, digest: Digest, columns: Predictions, calibration: Json) -> Json:
        return metrics.judge(digest, columns, calibration)

    def contrast(self, digest: Digest, outcomes: Mapping[str, Outcome[Tracks]]) -> dict[str, Json]:
        return contrast(digest.pt_gev, {name: one.columns["pt"] for name, one in outcomes.items()})

    def headline(self, metrics: Json) -> dict[str, str]:
        return summary.headline(metrics)

    def sections(self, digest: Digest, outcomes: Mapping[str, Outcome[Tracks]]) -> list[Section]:
        from hepnets.muons.judging.report import sections

        return sections({name: outcome.metrics for name, outcome in outcomes.items()})


TASK: Task[Tracks] = MuonTask()
