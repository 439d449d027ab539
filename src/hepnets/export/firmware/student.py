"""A trained fixed-point model as a predictor."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import keras
import numpy as np
from alkaid.types import CombLogic

from hepnets.core.errors import InputError
from hepnets.core.files import read_json, reading, write_json
from hepnets.data.rows import Columns
from hepnets.export.firmware import KIND
from hepnets.export.firmware.logic import simulate
from hepnets.jets.firmware.ports import JetPorts
from hepnets.muons.firmware.ports import MuonPorts
from hepnets.training.keras_files import load_keras_model
from hepnets.training.protocols import History, TrainingOptions
from hepnets.training.streams import blockwise

_PORTS = {"jets": JetPorts, "muons": MuonPorts}
_DESCRIPTION, _LOGIC, _NETWORK, _EXAMPLES = (
    "student.json",
    "logic.json.gz",
    "model.keras",
    "examples.npy",
)


@dataclass(frozen=True)
class Student:
    """It predicts by running the graph from which the Verilog is written."""

    kind: ClassVar[str] = KIND

    model: str
    ports: Any  # the task's `Interface`
    logic: CombLogic
    examples: np.ndarray  # the input words of some validation rows, for test vectors
    circuit: keras.Model | Path  # a saved one is loaded only to be exported

    @property
    def objective(self) -> Any:
        """The classes, which the jet task asks of each of its predictors."""
        return self.ports.objective

    @property
    def features(self) -> list[str]:
        """It takes nothing of a jet but the momenta."""
        return []

    def fit(self, train: Any, validation: Any, options: TrainingOptions) -> History:
        raise InputError("a fixed-point model is trained anew from its teacher, by `quantize`")

    @blockwise
    def predict(self, data: Any) -> Columns:
        return self.ports.decode(simulate(self.logic, self.ports.encode(data)))

    def keras_model(self) -> keras.Model:
        """The HGQ2 model, from input words to output words."""
        if not isinstance(self.circuit, Path):
            return self.circuit
        import hepnets.export.firmware.wiring  # noqa: F401 (registers the layers)

        return load_keras_model(self.circuit)

    def count_params(self) -> int:
        """The weights that pruning has left."""
        learning = [layer for layer in self.keras_model().layers if layer.trainable]
        weights = [getattr(layer, name, 0) for layer in learning for name in ("qkernel", "qbias")]
        return int(np.sum([np.count_nonzero(values) for values in weights]))

    def save(self, folder: Path) -> None:
        write_json(folder / _DESCRIPTION, {"model": self.model, "ports": asdict(self.ports)})
        self.logic.save(folder / _LOGIC)
        self.keras_model().save(folder / _NETWORK)
        np.save(folder / _EXAMPLES, self.examples)

    @classmethod
    def load(cls, task: str, folder: Path) -> Self:
        with reading(folder / _LOGIC, "a circuit"):
            logic = CombLogic.load(folder / _LOGIC)
        with reading(folder / _EXAMPLES, "an array"):
            examples = np.load(folder / _EXAMPLES)
        with reading(folder / _DESCRIPTION, "a student's description"):
            saved = read_json(folder / _DESCRIPTION)
            ports = _PORTS[task](**saved["ports"])
            return cls(saved["model"], ports, logic, examples, folder / _NETWORK)
