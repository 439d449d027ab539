"""What the workflows need from a physics task and from its models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self

import numpy as np

from hepnets.core.files import Json, PathLike, Paths
from hepnets.data.rows import Columns, Data, Fault, Predictions, Rows
from hepnets.errors import InputError
from hepnets.reporting.content import Section, Table
from hepnets.training.interface import Interface
from hepnets.training.streams import FileStream, Stream

History = dict[str, list[float]]  # one value per epoch under `loss`, `val_loss`, ...
OPTION_NAMES = ("epochs", "batch_size", "max_minutes", "seed")  # each model's own, in `compare`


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
    callbacks: Sequence[Any] = field(default=(), compare=False)  # Keras's, for a network

    def __post_init__(self) -> None:
        for name, kind in (("epochs", Integral), ("batch_size", Integral), ("max_minutes", Real)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kind) and float(value) > 0):
                whole = " and whole" if kind is Integral else ""
                raise InputError(f"{name} must be positive{whole}, not {value!r}")
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise InputError(f"seed must be between 0 and {2**32 - 1}, not {self.seed!r}")
        is_list = isinstance(self.callbacks, Sequence)
        if not (is_list and all(hasattr(one, "set_model") for one in self.callbacks)):
            raise InputError(f"callbacks must be a list of Keras callbacks, not {self.callbacks!r}")


class Inputs(Protocol):
    """What a model takes of a task's rows, and all that happens to them before its first layer."""

    task: ClassVar[str]

    @property
    def needs(self) -> Collection[str]:
        """The optional columns that it takes. A bad value in any other is no fault."""

    @property
    def shapes(self) -> dict[str, tuple]:
        """Of one row of each of the network's inputs."""

    @staticmethod
    def task_settings() -> None:
        """Its keyword-only arguments are settings of every network of the task."""

    def taken(self, rows: Any, model: str) -> Any:
        """The rows as `model` sees them. Raises `Unsuited` if it cannot take them."""

    def batches(self, rows: Any, /) -> Callable[[Rows], Columns]:
        """A function from row numbers to the network's inputs."""

    def prepared(self, given: dict[str, Any]) -> dict[str, Any]:
        """What reading and `taken` do to the arrays, as tensor operations for an exported model."""


class Predictor(ABC, Generic[Data]):
    """A model with its preprocessing."""

    kind: ClassVar[str]  # recorded in `run.json`; tells `Task.load` how to open what `save` wrote
    inputs: Inputs

    @abstractmethod
    def fit(
        self, train: Data | Stream[Data], validation: Data | Stream[Data], options: TrainingOptions
    ) -> History:
        """Train, keeping the state that did best on `validation`."""

    @abstractmethod
    def predict(self, data: Data | Stream[Data]) -> Columns:
        """One value per row of `data`, in order, under each name. Needs no labels."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write into an existing, empty folder. Never a pickle."""

    @abstractmethod
    def count_params(self) -> int: ...

    @abstractmethod
    def interface(self, examples: Data | None) -> Interface:
        """The model as one function of arrays, to export; with `examples` as its test inputs."""

    def sections(self, record: Json) -> list[Section]:
        """What a report says of this kind of model, given its `run.json`."""
        return []


class Digest(Protocol):
    """What judging needs of labelled rows: a few bytes each, so that millions fit in memory."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self: ...

    def __len__(self) -> int: ...


class Quantity(NamedTuple):
    """One input of a model, as a run watches it for other units and for shifts."""

    name: str  # as a user sees it
    values: np.ndarray  # those of row i are `values[offsets[i] : offsets[i + 1]]`
    offsets: np.ndarray | None = None  # None for one value a row
    # The least change of its typical size that only another unit explains; None if none does.
    unit_factor: float | None = 30
    is_universal: bool = False  # whether that also holds between the classes of a training


@dataclass(frozen=True)
class Outcome(Generic[Data]):
    """One trained model, judged on one data set."""

    predictor: Predictor[Data]
    calibration: Json
    columns: Predictions
    metrics: Json


class Samples(NamedTuple, Generic[Data]):
    """A few thousand whole rows, for the figures that a digest cannot give."""

    judged: Data
    training: Data | None = None  # if they are at hand


class Task(Protocol):
    """A physics problem: its files, its models and how they are judged. Each is a module."""

    NAME: str
    ROWS: type  # `Jets` or `Tracks`

    def stream(
        self,
        files: Paths | Mapping[str, Paths],
        labelled: bool,
        reading: Json,
        trained_with: Json,
        needs: Collection[str] | None,
        whole: bool,
    ) -> FileStream:
        """The rows of files, or of files by class. `labelled` demands valid truth in every row.

        `reading` holds the user's reading options, and `trained_with` those of the run that
        the data are for (empty when training). With `needs`, other columns are not checked,
        and unless the rows are wanted `whole` they may be left out.
        """

    def faults(self, rows: Any, labelled: bool, needs: Collection[str] | None) -> list[Fault]:
        """What `stream` would refuse among rows that are in memory."""

    def recorded(self, reading: Json, trained_with: Json) -> Json:
        """What a run keeps of its reading options: plain values that depend on no other file."""

    def recognises(self, path: PathLike) -> bool:
        """Whether the file's content is in one of this task's layouts."""

    def describe(self, path: PathLike, **reading: Any) -> list[Table]:
        """What `hepnets inspect` shows. Bad values are counted, not raised."""

    def demonstration(self, folder: Path) -> tuple[PathLike, list[str]]:
        """A file that needs no network, made in `folder` if need be, and the models to show."""

    def models(self) -> Mapping[str, Any]:
        """The `Definition` of each model."""

    def students(self) -> Mapping[str, Any]:
        """The `StudentDesign` of each fixed-point model."""

    def build(
        self, model: str, train: Stream, settings: Json, trained: Mapping[str, Predictor]
    ) -> Predictor:
        """An untrained model. An ensemble may take members from those already `trained`."""

    def load(self, kind: str, folder: Path) -> Predictor: ...

    def migrated(self, record: Json, predictor: Any) -> tuple[Json, Predictor]:
        """The record and the predictor of a run of format 1, converted to the present format."""

    def quantities(self, rows: Any, needs: Collection[str]) -> Iterator[Quantity]:
        """The inputs of a model with these `needs`, those with a `unit_factor` first."""

    def unpredicted(self, rows: Any, is_nan: np.ndarray) -> list[Fault]:
        """Why a model gave NaN for some good rows."""

    def fold_keys(self, rows: Any) -> np.ndarray:
        """Each row's event number or, without one, a negative hash of what was measured."""

    def classes(self, calibration: Json) -> dict[str, str]:
        """The class that each of the predicted columns is the score of, if any is."""

    def digest(self, predictor: Any, block: Any) -> Digest:
        """What calibrating, judging and the report need of labelled rows."""

    def calibrate(self, predictor: Any, validation: Any, columns: Predictions) -> Json:
        """What judging must fix before it sees test data, such as a trigger's cuts."""

    def recalibrated(self, calibration: Json, settings: Json) -> Json:
        """A calibration with the user's choices of how to judge in place of the run's."""

    def judge(self, digest: Any, columns: Predictions, calibration: Json) -> Json:
        """The content of `metrics.json`."""

    def ranked_by(self, metrics: Json) -> tuple[str, str]:
        """The key and the title of the metric that ranks a comparison. More of it is better."""

    def contrast(self, digest: Any, outcomes: Mapping[str, Outcome]) -> dict[str, Json]:
        """For each model of a comparison, further metrics with paired errors."""

    def headline(self, metrics: Json) -> dict[str, str]:
        """The few figures for the terminal and the top of the report, ready to print."""

    def conditions(self, metrics: Json) -> dict[str, str]:
        """The features, weights and the like with which those were measured, ready to print."""

    def sections(
        self, digest: Any, outcomes: Mapping[str, Outcome], samples: Samples | None = None
    ) -> list[Section]:
        """The report's figures for one model, or overlaid for several."""
