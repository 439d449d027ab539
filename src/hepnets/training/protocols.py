"""What the workflows need from a physics task and from its models."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from hepnets.core.errors import InputError
from hepnets.core.files import Json, PathLike
from hepnets.data.rows import Columns, Data, Dataset, Fault, Predictions
from hepnets.reporting.content import Section, Table
from hepnets.training.streams import FileStream, Stream

History = dict[str, list[float]]  # one value per epoch under `loss`, `val_loss`, ...


@dataclass(frozen=True)
class TrainingOptions:
    """What a user may set for any model. None leaves the choice to the model."""

    epochs: int | None = None
    batch_size: int | None = None
    max_minutes: float | None = None
    seed: int = 0
    _: KW_ONLY
    bfloat16: bool = False  # for the products in training; the weights stay float32
    progress: bool = field(default=True, compare=False)
    # A folder in which a network's training keeps its state, and from which it goes on.
    checkpoints: PathLike | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for name, kind in (("epochs", Integral), ("batch_size", Integral), ("max_minutes", Real)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kind) and float(value) > 0):
                whole = " and whole" if kind is Integral else ""
                raise InputError(f"{name} must be positive{whole}, not {value!r}")
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise InputError(f"seed must be between 0 and {2**32 - 1}, not {self.seed!r}")


class Digest(Protocol):
    """A few bytes for each labelled row, so that millions can be judged at once."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self: ...

    def __len__(self) -> int: ...


Data_contra = TypeVar("Data_contra", bound=Dataset, contravariant=True)


class Quantity(NamedTuple):
    """One input of a model, as a run watches it for other units and for shifts."""

    name: str  # as a user sees it
    values: np.ndarray  # those of row i are `values[offsets[i] : offsets[i + 1]]`
    offsets: np.ndarray | None = None  # None for one value a row
    # The least change of its typical size that only another unit explains; None if none does.
    unit_factor: float | None = 30
    is_universal: bool = False  # whether that also holds between the classes of a training


class Predictor(Protocol[Data_contra]):
    """A model with its preprocessing."""

    @property
    def kind(self) -> str:
        """Recorded in `run.json`; tells `Task.load` how to open what `save` wrote."""

    def fit(
        self,
        train: Data_contra | Stream[Data_contra],
        validation: Data_contra | Stream[Data_contra],
        options: TrainingOptions,
    ) -> History:
        """Train, keeping the state that did best on `validation`."""

    def predict(self, data: Data_contra | Stream[Data_contra]) -> Columns:
        """One value per row of `data`, in order, under each name. Needs no labels."""

    def save(self, folder: Path) -> None:
        """Write into an existing, empty folder. Never a pickle."""

    def count_params(self) -> int: ...


@dataclass(frozen=True)
class Outcome(Generic[Data]):
    """One trained model, judged on one data set."""

    predictor: Predictor[Data]
    calibration: Json
    columns: Predictions
    metrics: Json


class Task(Protocol[Data]):
    """A physics problem: its files, its models and how they are judged."""

    @property
    def name(self) -> str: ...

    @property
    def models(self) -> Sequence[str]:
        """The model names, the default first, and any ensemble after its members."""

    def settings(self, model: str) -> Json:
        """The settings that `model` takes, with their defaults."""

    def needs(self, model: str, settings: Json, trained: Predictor[Data] | None = None) -> set[str]:
        """The optional columns that a model takes. A bad value in any other is no fault."""

    def stream(
        self,
        paths: Sequence[PathLike],
        *,
        labelled: bool,
        reading: Json,
        trained_with: Json,
        needs: Collection[str] | None = None,
        whole: bool = False,
    ) -> FileStream[Data]:
        """The files' rows in order. `labelled` demands valid truth in every row.

        `reading` holds the user's reading options, and `trained_with` those of the run that
        the data are for (empty when training). With `needs`, other columns are not checked,
        and unless the rows are wanted `whole` they may be left out.
        """

    def recorded(self, reading: Json, trained_with: Json | None = None) -> Json:
        """What a run keeps of its reading options: plain values that depend on no other file."""

    def recognises(self, path: PathLike) -> bool:
        """Whether the file's content is in one of this task's layouts."""

    def describe(self, path: PathLike, reading: Json) -> list[Table]:
        """What `hepnets inspect` shows. Bad values are counted, not raised."""

    def build(
        self,
        model: str,
        train: Data | Stream[Data],
        settings: Json,
        trained: Mapping[str, Predictor[Data]],
    ) -> Predictor[Data]:
        """An untrained model. An ensemble may take members from those already `trained`."""

    def load(self, kind: str, folder: Path) -> Predictor[Data]: ...

    def migrated(self, record: Json, predictor: Predictor[Data]) -> tuple[Json, Predictor[Data]]:
        """A run of format 1 as today's format has it."""

    def check(self, predictor: Predictor[Data], rows: Data) -> None:
        """Raise if the model cannot take these rows."""

    def quantities(self, rows: Data, needs: Collection[str]) -> Iterator[Quantity]:
        """The inputs of a model with these `needs`, those with a `unit_factor` first."""

    def unpredicted(self, rows: Data, is_nan: np.ndarray) -> list[Fault]:
        """Why a model gave NaN for some good rows."""

    def digest(self, predictor: Predictor[Data], block: Data) -> Digest:
        """What the methods below need of labelled rows."""

    def calibrate(self, predictor: Predictor[Data], validation: Any, columns: Predictions) -> Json:
        """What judging must fix before it sees test data, such as a trigger's cuts."""

    def recalibrated(self, calibration: Json, settings: Json) -> Json:
        """The same, with a user's choices of how to judge in place of the run's."""

    def judge(self, digest: Any, columns: Predictions, calibration: Json) -> Json:
        """The content of `metrics.json`."""

    def contrast(self, digest: Any, outcomes: Mapping[str, Outcome[Data]]) -> dict[str, Json]:
        """For each model of a comparison, further metrics with paired errors."""

    def headline(self, metrics: Json) -> dict[str, str]:
        """The few figures for the terminal and the top of the report, ready to print."""

    def conditions(self, metrics: Json) -> dict[str, str]:
        """What those figures rest on, such as the features and weights, ready to print."""

    def sections(self, digest: Any, outcomes: Mapping[str, Outcome[Data]]) -> list[Section]:
        """The report's figures for one model, or overlaid for several."""
