"""The arrays that a tagger's network takes, and how jets become them."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from hepnets.core.files import Json
from hepnets.data.rows import Columns, Rows
from hepnets.errors import InputError, Unsuited
from hepnets.jets.arrays import IDENTITIES, MASS, MOMENTA
from hepnets.jets.census import counts_in, usual_multiplicity
from hepnets.jets.features import OBSERVABLES, observables
from hepnets.jets.images import jet_images
from hepnets.jets.jets import Jets
from hepnets.jets.taggers.coding import Coding
from hepnets.jets.taggers.columns import (
    image_width,
    jet_scale,
    padded_objects,
    particle_column,
    reduced,
    spectator_column,
)
from hepnets.jets.taggers.input_names import PT_IN_A_REGRESSION, SPECTATORS, InputNames
from hepnets.layers import Tensor
from hepnets.layers.scaling import Squash
from hepnets.layers.sets.geometry import JetScale
from hepnets.layers.sets.particles import slots_for

_MEASURED = "the input jet"


@dataclass(frozen=True)
class JetInputs(InputNames):
    """What a model takes of jets. It makes the placeholders for a builder, and the batches."""

    def fitted_to(self, sample: Jets, model: str) -> Self:
        """As a tagger keeps them: with the names, the reading and the image width of its jets."""
        named = self.named_for(sample)
        named.taken(sample, model)
        for name in named.collections:  # which names an input, and an axis in ONNX
            if name in ("particles", "image", "jet", SPECTATORS) or not name.isidentifier():
                raise InputError(f"{model} cannot take a collection called {name!r}; rename it")
        column = next((name for name in IDENTITIES if name in named.of_particles), None)
        return replace(
            named,
            image=self.image and {"width": image_width(sample)} | self.image,
            max_particles=sample.max_particles or self.max_particles,
            formulas=[one for one in sample.formulas if one[0] in (*MOMENTA, *named.features)],
            coding=Coding.of(sample, column) if column else None,
        )

    def placeholders(self, sample: Jets) -> dict[str, Tensor]:
        """The Keras inputs on which a builder makes its model."""
        shapes = self.named_for(sample).shapes
        return {name: keras.Input(shape, name=name) for name, shape in shapes.items()}

    def whole_jet(self, sample: Jets, given: dict[str, Tensor]) -> list[Tensor]:
        """What is known of each jet as a whole, scaled for a dense layer: each is (jets, k).

        These are the input `jet`, and in a regression on particles the pT and rapidity that
        centring takes away. Of jets with classes, what only a regression may know is left out.
        """
        parts, has_classes = [], sample.labels is not None
        if (known := self.named_for(sample).jet_matrix(sample)) is not None:
            values = given["jet"]
            if sample.targets and has_classes and PT_IN_A_REGRESSION in self.observables:
                pt = self.observables.index(PT_IN_A_REGRESSION)
                others = [column for column in range(known.shape[1]) if column != pt]
                known, values = known[:, others], ops.take(values, others, axis=1)
            if known.size:
                parts.append(Squash.fitted_to(known)(values))
        if sample.targets and not has_classes and self.particles:
            parts.append(Squash.fitted_to(jet_scale(sample))(JetScale()(given["particles"])))
        return parts

    def taken(self, rows: Jets, model: str) -> Jets:
        """The jets, cut as in training. Raises if they lack a feature, or are coded another way."""
        there = {*rows.particle_features, *set(IDENTITIES).intersection(rows.feature_names)}
        if rows.mass_gev is not None or rows.pdg_id is not None:
            there.add(MASS)
        wanted_and_there: list[tuple[Sequence[str], Container[str]]] = [
            (self.of_particles, there),
            (self.collection_features, rows.collection_features),
            (self.jet_features, rows.jet_features),
        ]
        missing = [name for wanted, own in wanted_and_there for name in wanted if name not in own]
        spectators = {*rows.spectators, *OBSERVABLES}
        missing += [f"the spectator {name}" for name in self.spectators if name not in spectators]
        if missing:
            raise Unsuited(
                rows.origins.paths[0], f"lacks {', '.join(missing)}, which the {model} model needs"
            )
        rows = rows.cut_like_training(self.max_particles)
        if self.coding:
            self.coding.check(rows, model)
        return rows

    def prepared(self, given: dict[str, Any]) -> dict[str, Any]:
        """`Jets.hardest` for padded particles: of those with equal pT, the first stay."""
        if not (self.particles and (count := self.max_particles)):
            return given
        pt = given["particles"][..., 0]
        softest = ops.top_k(ops.pad(pt, [(0, 0), (0, count)]), count)[0][:, -1:]
        is_harder, is_tied = (ops.cast(flags, pt.dtype) for flags in (pt > softest, pt == softest))
        room = count - ops.sum(is_harder, axis=1, keepdims=True)
        stays = is_harder + is_tied * ops.cast(ops.cumsum(is_tied, axis=1) <= room, pt.dtype)
        return given | {"particles": given["particles"] * stays[..., None]}

    def batches(
        self, jets: Jets, /, room: Mapping[str, int] | None = None
    ) -> Callable[[Rows], Columns]:
        """From rows to the network's input. Padding and images are made a batch at a time.

        Every batch has `room` for so many particles and objects; by default, for a usual jet's.
        """
        columns = [particle_column(jets, name) for name in self.particles]
        per_jet = {"jet": self.jet_matrix(jets)}
        if self.spectators:
            per_jet[SPECTATORS] = self.spectator_matrix(jets)
        counts, collections = counts_in(jets), self.collections
        room = room or {name: usual_multiplicity(own) for name, own in counts.items()}

        def batch(rows: Rows) -> Columns:
            arrays = {name: own[rows] for name, own in per_jet.items() if own is not None}
            if columns:
                slots = slots_for(int(counts["particles"][rows].max(initial=room["particles"])))
                arrays["particles"] = jets.pad(columns, rows, slots)
            if self.image:
                arrays["image"] = jet_images(jets[rows], **self.image)
            for name, features in collections.items():
                arrays[name] = padded_objects(jets, name, features, rows, room[name])
            return arrays

        return batch

    def measured(self, jets: Jets) -> Jets:
        """The jets with the input `jet` in place of their particles, if that is the only one."""
        measured: Json = {_MEASURED: self.jet_matrix(jets)}
        return reduced(jets, **measured)

    def spectator_matrix(self, jets: Jets) -> np.ndarray:
        return np.column_stack([spectator_column(jets, name) for name in self.spectators])

    def jet_matrix(self, jets: Jets) -> np.ndarray | None:
        if _MEASURED in jets.jet_features:
            return jets.jet_features[_MEASURED]
        computed = observables(jets, self.observables).values() if self.observables else ()
        columns = [*computed, *(jets.jet_features[name] for name in self.jet_features)]
        return np.column_stack(columns) if columns else None
