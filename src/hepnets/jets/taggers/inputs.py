"""The arrays that a tagger's network takes, by name, so that a run can record them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import keras
import numpy as np
from keras import ops

from hepnets.core.files import Json
from hepnets.core.settings import Positive
from hepnets.data.ragged import row_sums
from hepnets.data.rows import Columns, Rows
from hepnets.errors import InputError, Unsuited, check_choice
from hepnets.jets.arrays import IDENTITIES, JET_FEATURES, MASS, MOMENTA, PARTICLE_FEATURES, Formula
from hepnets.jets.census import usual_multiplicity
from hepnets.jets.features import OBSERVABLES, centred, observables
from hepnets.jets.images import jet_images
from hepnets.jets.jets import Jets
from hepnets.jets.taggers.coding import Coding
from hepnets.layers import Tensor
from hepnets.layers.scaling import Squash
from hepnets.layers.sets.geometry import JetScale
from hepnets.layers.sets.particles import slots_for
from hepnets.utils.particle_properties import pids2ms

# Like PARTICLE_FEATURES and JET_FEATURES, these stand for names that the training jets decide.
IDENTITY = "the particles' identity"  # their types, or their codes if those were asked for
PT_IN_A_REGRESSION = "pt_gev, in a regression"  # a classifier would learn its samples' spectra
_MEASURED = "the input jet"


@dataclass(frozen=True)
class JetInputs:
    """A network has those of the inputs `particles`, `image` and `jet` that are not empty here."""

    particles: Sequence[str] = ()  # the columns of `particles`, (jets, slots, k), zero-padded
    image: Json | None = None  # the arguments of `jet_images` for `image`
    observables: Sequence[str] = ()  # the first columns of `jet`, (jets, k)
    jet_features: Sequence[str] = ()  # and the others
    max_particles: int | None = None  # the hardest are kept; a cut in reading takes its place
    # How the training jets were read. The tagger fills these in.
    formulas: Sequence[Formula] = ()
    coding: Coding | None = None

    task: ClassVar[str] = "jets"

    def __post_init__(self) -> None:
        if self.particles and tuple(self.particles[: len(MOMENTA)]) != MOMENTA:
            raise InputError(f"particles must begin with {MOMENTA}, not be {self.particles!r}")
        for name in set(self.observables) - {PT_IN_A_REGRESSION}:
            check_choice("observable", name, OBSERVABLES)
        if self.image is not None:
            object.__setattr__(self, "image", {"pixels": 32, "charged_counts": False} | self.image)

    @staticmethod
    def task_settings(
        *,
        reweight_pt: bool = False,
        balance: Literal["classes", "none"] = "classes",
        signal: str = "",
        target_weight: Positive = 1.0,
    ) -> None: ...

    @classmethod
    def from_json(cls, saved: Json) -> Self:
        coding = Coding(**saved["coding"]) if saved.get("coding") else None
        return replace(cls(**saved), coding=coding)

    @property
    def features(self) -> list[str]:
        """What the network takes of the jets besides their momenta."""
        return [*self.of_particles, *self.jet_features]

    @property
    def of_particles(self) -> list[str]:
        charged = ["particle_type"] if self.image and self.image["charged_counts"] else []
        return [*self.particles[len(MOMENTA) :], *charged]

    @property
    def needs(self) -> set[str]:
        return {"particle_type" if name == IDENTITY else name for name in self.features}

    @property
    def shapes(self) -> dict[str, tuple]:
        shapes: dict[str, tuple] = {}
        if self.particles:
            shapes["particles"] = (None, len(self.particles))
        if self.image:
            pixels = self.image["pixels"]
            shapes["image"] = (pixels, pixels, 1 + self.image["charged_counts"])
        if self.observables or self.jet_features:
            shapes["jet"] = (len(self.observables) + len(self.jet_features),)
        return shapes

    def named_for(self, sample: Jets) -> Self:
        """With the names that IDENTITY and its like stand for in these jets."""
        # No detector gives a generator's PDG codes, so they are taken only if asked for.
        identity = [name for name in (sample.identity, *IDENTITIES) if name in sample.feature_names]
        meanings: dict[str, Iterable[str]] = {
            IDENTITY: identity[:1],
            PARTICLE_FEATURES: sample.particle_features,
            JET_FEATURES: sample.jet_features,
            PT_IN_A_REGRESSION: ["pt_gev"] * bool(sample.targets),
        }
        named: Json = {
            field: [name for given in getattr(self, field) for name in meanings.get(given, [given])]
            for field in ("particles", "observables", "jet_features")
        }
        return replace(self, **named)

    def fitted_to(self, sample: Jets, model: str) -> Self:
        """As a tagger keeps them: with the names, the reading and the image width of its jets."""
        named = self.named_for(sample)
        named.taken(sample, model)
        column = next((name for name in IDENTITIES if name in named.of_particles), None)
        return replace(
            named,
            image=self.image and {"width": _image_width(sample)} | self.image,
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
        parts = []
        if (known := self.named_for(sample).jet_matrix(sample)) is not None:
            values = given["jet"]
            if (
                sample.targets
                and sample.labels is not None
                and PT_IN_A_REGRESSION in self.observables
            ):
                others = np.delete(
                    range(known.shape[1]), self.observables.index(PT_IN_A_REGRESSION)
                )
                known, values = known[:, others], ops.take(values, others.tolist(), axis=1)
            parts += [Squash.fitted_to(known)(values)] if known.size else []
        if sample.targets and sample.labels is None and self.particles:
            parts.append(Squash.fitted_to(_jet_scale(sample))(JetScale()(given["particles"])))
        return parts

    def taken(self, rows: Jets, model: str) -> Jets:
        """The jets, cut as in training. Raises if they lack a feature, or are coded another way."""
        there = {*rows.particle_features, *set(IDENTITIES).intersection(rows.feature_names)}
        if rows.mass_gev is not None or rows.pdg_id is not None:
            there.add(MASS)
        missing = [name for name in self.of_particles if name not in there]
        if missing := missing + [n for n in self.jet_features if n not in rows.jet_features]:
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

    def batches(self, jets: Jets, /, room: int | None = None) -> Callable[[Rows], Columns]:
        """From rows to the network's input. Padding and images are made a batch at a time.

        Every batch has `room` for so many particles at least; by default, for those of a usual jet.
        """
        columns = [_particle_column(jets, name) for name in self.particles]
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


def _particle_column(jets: Jets, name: str) -> np.ndarray:
    if name in jets.particle_features:
        return jets.particle_features[name]
    return pids2ms(jets.pdg_id) if name == MASS and jets.mass_gev is None else getattr(jets, name)


def _image_width(jets: Jets) -> float:
    """The side of the square about the axis that holds all but a few particles."""
    _, dy, dphi = centred(jets)
    reach = np.quantile(np.maximum(np.abs(dy), np.abs(dphi)), 0.995) if len(dy) else 0
    return max(0.1, round(2 * float(reach), 2))


def _jet_scale(jets: Jets) -> np.ndarray:
    total = row_sums(jets.pt_gev, jets.offsets)
    moment = row_sums(jets.pt_gev * jets.rapidity, jets.offsets)
    return np.column_stack([total, moment / np.where(total > 0, total, 1)])
