"""The arrays that a tagger's network takes, by name, so that a run can record them."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import keras
import numpy as np
from keras import ops

from hepnets.core.files import Json
from hepnets.core.settings import Positive, Rule
from hepnets.data.rows import Columns, Rows
from hepnets.errors import InputError, Unsuited, check_choice
from hepnets.jets.arrays import (
    COLLECTION_FEATURES,
    IDENTITIES,
    JET_FEATURES,
    MASS,
    MOMENTA,
    PARTICLE_FEATURES,
    SPECTATOR,
    Formula,
    collection_of,
)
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
from hepnets.layers import Tensor
from hepnets.layers.scaling import Squash
from hepnets.layers.sets.geometry import JetScale
from hepnets.layers.sets.particles import slots_for

# Like PARTICLE_FEATURES and JET_FEATURES, these stand for names that the training jets decide.
IDENTITY = "the particles' identity"  # their types, or their codes if those were asked for
PT_IN_A_REGRESSION = "pt_gev, in a regression"  # a classifier would learn its samples' spectra
SPECTATORS = "spectators"  # the input of a decorrelated tagger
_MEASURED = "the input jet"

Names = Annotated[
    Sequence[str], Rule("names", lambda names: all(isinstance(n, str) for n in names))
]


@dataclass(frozen=True)
class JetInputs:
    """A network has those of the inputs `particles`, `image` and `jet` that are not empty here.

    Each further collection is one more input, of its own name: see `padded_objects`.
    """

    particles: Sequence[str] = ()  # the columns of `particles`, (jets, slots, k), zero-padded
    image: Json | None = None  # the arguments of `jet_images` for `image`
    observables: Sequence[str] = ()  # the first columns of `jet`, (jets, k)
    jet_features: Sequence[str] = ()  # and the others
    max_particles: int | None = None  # the hardest are kept; a cut in reading takes its place
    # How the training jets were read. The tagger fills these in.
    formulas: Sequence[Formula] = ()
    coding: Coding | None = None
    _: KW_ONLY
    collection_features: Sequence[str] = ()  # such as "SV.mass"
    spectators: Sequence[str] = ()  # from the setting `decorrelate`; no builder sees them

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
        decorrelate: Names = (),
        target_weight: Positive = 1.0,
    ) -> None: ...

    def with_settings(self, settings: Json) -> Self:
        names = (name.strip() for name in ",".join(settings.get("decorrelate", ())).split(","))
        return replace(self, spectators=tuple(dict.fromkeys(filter(None, names))))

    @classmethod
    def from_json(cls, saved: Json) -> Self:
        coding = Coding(**saved["coding"]) if saved.get("coding") else None
        return replace(cls(**saved), coding=coding)

    @property
    def features(self) -> list[str]:
        """What the network takes of the jets besides their momenta."""
        return [*self.of_particles, *self.collection_features, *self.jet_features]

    @property
    def collections(self) -> dict[str, list[str]]:
        """The features of each further collection."""
        found: dict[str, list[str]] = {}
        for feature in self.collection_features:
            found.setdefault(collection_of(feature), []).append(feature)
        return found

    @property
    def of_particles(self) -> list[str]:
        charged = ["particle_type"] if self.image and self.image["charged_counts"] else []
        return [*self.particles[len(MOMENTA) :], *charged]

    @property
    def needs(self) -> set[str]:
        features = {"particle_type" if name == IDENTITY else name for name in self.features}
        return features | {SPECTATOR + name for name in self.spectators}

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
        if self.spectators:
            shapes[SPECTATORS] = (len(self.spectators),)
        return shapes | {name: (None, 1 + len(own)) for name, own in self.collections.items()}

    def named_for(self, sample: Jets) -> Self:
        """With the names that IDENTITY and its like stand for in these jets."""
        # No detector gives a generator's PDG codes, so they are taken only if asked for.
        identity = [name for name in (sample.identity, *IDENTITIES) if name in sample.feature_names]
        meanings: dict[str, Iterable[str]] = {
            IDENTITY: identity[:1],
            PARTICLE_FEATURES: sample.particle_features,
            COLLECTION_FEATURES: sample.collection_features,
            JET_FEATURES: sample.jet_features,
            PT_IN_A_REGRESSION: ["pt_gev"] * bool(sample.targets),
        }
        named: Json = {
            field: [name for given in getattr(self, field) for name in meanings.get(given, [given])]
            for field in ("particles", "observables", "jet_features", "collection_features")
        }
        return replace(self, **named)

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
            (self.spectators, {*rows.spectators, *OBSERVABLES}),
        ]
        if missing := [n for wanted, own in wanted_and_there for n in wanted if n not in own]:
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
