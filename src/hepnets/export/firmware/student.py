"""A trained fixed-point model as a predictor."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

import keras
import numpy as np
from alkaid.types import CombLogic

from hepnets.core.files import Json, read_json, reading, write_json
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.export.firmware.convertible import KIND
from hepnets.export.firmware.logic import simulate
from hepnets.export.firmware.report import firmware_section
from hepnets.reporting.content import Section
from hepnets.training.network import MODEL_FILE, load_keras_model
from hepnets.training.protocols import History, Predictor, TrainingOptions
from hepnets.training.streams import blockwise

_DESCRIPTION, _LOGIC, _EXAMPLES = "student.json", "logic.json.gz", "examples.npy"


@dataclass
class Student(Predictor):
    """It predicts by running the graph from which the Verilog is written."""

    name: str
    ports: Any  # the task's `Ports`
    logic: CombLogic
    examples: np.ndarray  # the input words of some validation rows, for test vectors
    circuit: keras.Model | Path  # a saved one is loaded only to be exported

    kind = KIND

    def __post_init__(self) -> None:
        self.inputs = self.ports.takes
        self.objective = getattr(self.ports, "objective", None)

    def fit(self, train: Any, validation: Any, options: TrainingOptions) -> History:
        raise InputError("a fixed-point model is trained anew from its teacher, by `quantize`")

    @blockwise
    def predict(self, data: Any) -> Columns:
        return self.ports.decode(simulate(self.logic, self.ports.encode(data)))

    def interface(self, examples: Any) -> NoReturn:
        raise InputError(
            "a fixed-point run is exported to verilog or hls; for onnx take its teacher"
        )

    def sections(self, record: Json) -> list[Section]:
        return [firmware_section(record["firmware"], record["trade_off"])]

    def keras_model(self) -> keras.Model:
        """The HGQ2 model, from input words to output words."""
        if not isinstance(self.circuit, Path):
            return self.circuit
        import hepnets.export.firmware.wiring  # noqa: F401 (registers the layers)

        return load_keras_model(self.circuit)

    def for_export(self) -> "Student":
        """The student whose circuit goes into a project."""
        return self

    def count_params(self) -> int:
        """The weights that pruning has left."""
        learning = [layer for layer in self.keras_model().layers if layer.trainable]
        weights = [getattr(layer, name, 0) for layer in learning for name in ("qkernel", "qbias")]
        return int(np.sum([np.count_nonzero(values) for values in weights]))

    def save(self, folder: Path) -> None:
        write_json(folder / _DESCRIPTION, {"model": self.name, "ports": asdict(self.ports)})
        self.logic.save(folder / _LOGIC)
        self.keras_model().save(folder / MODEL_FILE)
        np.save(folder / _EXAMPLES, self.examples)

    @classmethod
    def load(cls, ports: type, folder: Path) -> Self:
        with reading(folder / _LOGIC, "a circuit"):
            logic = CombLogic.load(folder / _LOGIC)
        with reading(folder / _EXAMPLES, "an array"):
            examples = np.load(folder / _EXAMPLES)
        with reading(folder / _DESCRIPTION, "a student's description"):
            saved = read_json(folder / _DESCRIPTION)
            return cls(
                saved["model"], ports(**saved["ports"]), logic, examples, folder / MODEL_FILE
            )
