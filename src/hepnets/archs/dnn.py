"""Dense neural networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
from keras.layers import Layer

from hepnets.archs import structure
from hepnets.archs.fitting.feeds import Feed, dense_feed
from hepnets.archs.model import ArchModel
from hepnets.archs.nnbase import NNBase
from hepnets.archs.options import NetworkOptions, positive_int
from hepnets.layers.dense import chain

__all__ = ["DNN"]

_DENSE = {"activation": "acts", "initializer": "k_inits", "dropout": "dropouts", "l2": "l2_regs"}


@dataclass(kw_only=True)
class DNNOptions(NetworkOptions):
    input_dim: int
    dense_sizes: Any
    acts: Any = "relu"
    k_inits: Any = "he_uniform"
    dropouts: Any = 0.0
    l2_regs: Any = 0.0


class DNN(NNBase):
    """Dense layers on rows of `input_dim` numbers."""

    options_class = DNNOptions
    options: DNNOptions

    def _build(self) -> ArchModel:
        name = self.options.name
        rows = keras.Input((positive_int("input_dim", self.options.input_dim),), name=name("input"))
        stack: list[Layer] = []
        for index, group in enumerate(self.options.dense_groups("dense_sizes", **_DENSE)):
            stack += group.layers(name(f"dense_{index}"), name(f"dense_{index}_dropout"))
        return ArchModel(rows, chain(stack + self._output_layers(), rows))

    @staticmethod
    def _describe(model: ArchModel, hidden: Sequence[structure.LayerGroup]) -> dict[str, Any]:
        dense = structure.dense_options(hidden, "dense_sizes", **_DENSE)
        return {"input_dim": model.input_shape[-1], **dense}

    def _feed(self, inputs: list[Any]) -> Feed:
        return dense_feed(inputs[0], self.model.input_shape[1:], "x")

    @property
    def layers(self) -> list[Layer]:
        """Here alone EnergyFlow lists the input layer too."""
        return self.model.layers
