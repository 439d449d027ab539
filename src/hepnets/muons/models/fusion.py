"""Fusion at the level of decisions: the mean of several networks' pT."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hepnets.data.rows import Columns
from hepnets.muons.models.network import Network
from hepnets.muons.tracks import Tracks
from hepnets.training.protocols import History, TrainingOptions
from hepnets.training.streams import Stream, blockwise

MEMBERS = ("fcnn", "cnn", "gnn")


class MeanOfNetworks:
    """`fit` trains the members named in `untrained`, and leaves the others as they are."""

    kind = "mean"

    def __init__(self, members: dict[str, Network], untrained: list[str]) -> None:
        self.members = members
        self.untrained = untrained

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

    def save(self, folder: Path) -> None:
        for name, member in self.members.items():
            member.save(folder / name)

    def count_params(self) -> int:
        return sum(member.count_params() for member in self.members.values())
