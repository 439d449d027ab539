"""Fusion at the level of decisions: the mean of several networks' pT."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from hepnets.data.rows import Columns
from hepnets.layers.graph.edges import EdgeList
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models.exporting import test_tracks
from hepnets.muons.models.network import PtNetwork
from hepnets.muons.models.study import STATION_CHAIN
from hepnets.muons.tracks import Tracks
from hepnets.training.definitions import definition_of
from hepnets.training.interface import Interface
from hepnets.training.protocols import History, Predictor, TrainingOptions
from hepnets.training.streams import Stream, blockwise

MEMBERS = ("fcnn", "cnn", "gnn")


@dataclass
class MeanOfNetworks(Predictor[Tracks]):
    """`fit` trains the members named in `untrained`, and leaves the others as they are."""

    members: dict[str, PtNetwork]
    untrained: list[str]
    inputs: TrackInputs = field(init=False)

    kind = "mean"

    def __post_init__(self) -> None:
        self.inputs = self.members[MEMBERS[0]].inputs  # it takes every input that the others do

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls({name: PtNetwork.load(folder / name) for name in MEMBERS}, [])

    def adopt(self, trained: Iterable[Predictor]) -> None:
        """Take as members those of these networks that have a member's name and settings."""
        for network in (one for one in trained if isinstance(one, PtNetwork)):
            name = network.name
            if name in self.untrained and network.settings == self.members[name].settings:
                self.members[name] = network
                self.untrained.remove(name)

    def fit(
        self,
        train: Tracks | Stream[Tracks],
        validation: Tracks | Stream[Tracks],
        options: TrainingOptions,
    ) -> History:
        """The members share the time limit equally."""
        if options.max_minutes and self.untrained:
            options = replace(options, max_minutes=options.max_minutes / len(self.untrained))
        return {
            f"{name}_{curve}": values
            for name in self.untrained
            for curve, values in self.members[name].fit(train, validation, options).items()
        }

    @blockwise
    def predict(self, data: Tracks) -> Columns:
        return {"pt": np.mean([m.predict(data)["pt"] for m in self.members.values()], axis=0)}

    def interface(self, examples: Tracks | None) -> Interface:
        rows = test_tracks(self.inputs.words) if examples is None else examples
        parts = [member.interface(rows) for member in self.members.values()]

        def function(given: dict[str, Any]) -> list[Any]:
            return [sum(part.function(given)[0] for part in parts) / len(parts)]

        return replace(
            parts[0], name="fusion-decision", function=function, expected=self.predict(rows)
        )

    def save(self, folder: Path) -> None:
        for name, member in self.members.items():
            member.save(folder / name)

    def count_params(self) -> int:
        return sum(member.count_params() for member in self.members.values())


def fusion_decision(
    train: Tracks,
    *,
    target: str = "pt",
    phi: str = "relative",
    learning_rate: float | None = None,
    conv: str = "mpl",
    edges: EdgeList = STATION_CHAIN,
) -> MeanOfNetworks:
    """Untrained members, each with those of these settings that it takes."""
    shared = {"target": target, "phi": phi, "learning_rate": learning_rate}
    members = {}
    for name, own in zip(MEMBERS, ({}, {}, {"conv": conv, "edges": edges}), strict=True):
        definition = definition_of("muons", name)
        members[name] = PtNetwork.build(definition, train, definition.settings(shared | own))
    return MeanOfNetworks(members, list(MEMBERS))
