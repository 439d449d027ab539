"""The arrays that a tagger's network takes, by name, so that a run can record them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import keras
import numpy as np

from hepnets.core.errors import Unsuited
from hepnets.core.files import Json
from hepnets.data.origins import Rows
from hepnets.data.rows import Columns
from hepnets.jets.census import usual_multiplicity
from hepnets.jets.features import observables
from hepnets.jets.images import jet_images
from hepnets.jets.jets import IDENTITIES, MOMENTA, Formula, Jets
from hepnets.jets.taggers.coding import Coding
from hepnets.layers import Tensor
from hepnets.layers.sets.particles import slots_for

_MEASURED = "the input jet"


@dataclass(frozen=True)
class Inputs:
    """A network has those of the inputs `particles`, `image` and `jet` that are not empty here."""

    particles: Sequence[str] = ()  # the columns of `particles`, (jets, slots, k), zero-padded
    image: Json | None = None  # the arguments of `jet_images` for `image`
    observables: Sequence[str] = ()  # the first columns of `jet`, (jets, k)
    jet_features: Sequence[str] = ()  # and the others
    # How the training jets were read. The tagger fills these in.
    max_particles: int | None = None
    formulas: Sequence[Formula] = ()
    coding: Coding | None = None

    @classmethod
    def from_json(cls, saved: Json) -> Self:
        return replace(
            cls(**saved), coding=Coding(**saved["coding"]) if saved.get("coding") else None
        )

    @property
    def features(self) -> list[str]:
        """What the network takes of the jets besides their momenta."""
        return [*self._of_particles, *self.jet_features]

    @property
    def _of_particles(self) -> list[str]:
        charged = ["particle_type"] if self.image and self.image["charged_counts"] else []
        return [*self.particles[len(MOMENTA) :], *charged]

    def as_read(self, sample: Jets) -> Self:
        """With what the training jets say of their reading."""
        column = next((name for name in IDENTITIES if name in self._of_particles), None)
        return replace(
            self,
            max_particles=sample.max_particles,
            formulas=[one for one in sample.formulas if one[0] in (*MOMENTA, *self.features)],
            coding=Coding.of(sample, column) if column else None,
        )

    def placeholders(self) -> dict[str, Tensor]:
        shapes: dict[str, tuple] = {}
        if self.particles:
            shapes["particles"] = (None, len(self.particles))
        if self.image:
            pixels = self.image["pixels"]
            shapes["image"] = (pixels, pixels, 1 + self.image["charged_counts"])
        if self.observables or self.jet_features:
            shapes["jet"] = (len(self.observables) + len(self.jet_features),)
        return {name: keras.Input(shape, name=name) for name, shape in shapes.items()}

    def check(self, jets: Jets, model: str) -> None:
        """Raise if the jets lack a feature that `model` needs, or are coded in another way."""
        of_particles = {*jets.particle_features, *set(IDENTITIES).intersection(jets.feature_names)}
        missing = [name for name in self._of_particles if name not in of_particles]
        if missing := missing + [n for n in self.jet_features if n not in jets.jet_features]:
            raise Unsuited(
                jets.origins.paths[0], f"lacks {', '.join(missing)}, which the {model} model needs"
            )
        if self.coding:
            self.coding.check(jets, model)

    def batches(self, jets: Jets, room: int | None = None) -> Callable[[Rows], Columns]:
        """From rows to the network's input. Padding and images are made a batch at a time.

        Every batch has `room` for so many particles at least; by default, for those of a usual jet.
        """
        columns = [particle_column(jets, name) for name in self.particles]
        per_jet = self.jet_matrix(jets)
        counts = jets.counts
        room = usual_multiplicity(counts) if room is None else room

        def batch(rows: Rows) -> Columns:
            arrays = {} if per_jet is None else {"jet": per_jet[rows]}
            if columns:
                slots = slots_for(int(counts[rows].max(initial=room)))
                arrays["particles"] = jets.pad(columns, rows, slots)
            if self.image:
                arrays["image"] = jet_images(jets[rows], **self.image)
            return arrays

        return batch

    def measured(self, jets: Jets) -> Jets:
        """The jets with the input `jet` in place of their particles, if that is the only one."""
        without = jets.with_particles(np.zeros(len(jets.pt_gev), bool))
        measured: Json = {_MEASURED: self.jet_matrix(jets)}
        return replace(without, jet_features=measured)

    def jet_matrix(self, jets: Jets) -> np.ndarray | None:
        if _MEASURED in jets.jet_features:
            return jets.jet_features[_MEASURED]
        computed = observables(jets, self.observables).values() if self.observables else ()
        columns = [*computed, *(jets.jet_features[name] for name in self.jet_features)]
        return np.column_stack(columns) if columns else None


def particle_column(jets: Jets, name: str) -> np.ndarray:
    return jets.particle_features[name] if name in jets.particle_features else getattr(jets, name)
