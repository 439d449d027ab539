"""The inputs of a tagger's network, by name, so that a run can record them."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, ClassVar, Literal, Self

from hepnets.core.files import Json
from hepnets.core.settings import Positive, Rule
from hepnets.errors import InputError, check_choice
from hepnets.jets.arrays import (
    COLLECTION_FEATURES,
    IDENTITIES,
    JET_FEATURES,
    MOMENTA,
    PARTICLE_FEATURES,
    SPECTATOR,
    Formula,
    collection_of,
)
from hepnets.jets.features import OBSERVABLES
from hepnets.jets.jets import Jets
from hepnets.jets.taggers.coding import Coding

# Like PARTICLE_FEATURES and JET_FEATURES, these stand for names that the training jets decide.
IDENTITY = "the particles' identity"  # their types, or their codes if those were asked for
PT_IN_A_REGRESSION = "pt_gev, in a regression"  # a classifier would learn its samples' spectra
SPECTATORS = "spectators"  # the input of a decorrelated tagger

_Names = Annotated[
    Sequence[str], Rule("names", lambda names: all(isinstance(n, str) for n in names))
]


@dataclass(frozen=True)
class InputNames:
    """A network has those of the inputs `particles`, `image` and `jet` that are not empty here.

    Each further collection, such as `SV`, is one more input: (jets, slots, 1 + features).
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
        decorrelate: _Names = (),
        target_weight: Positive = 1.0,
    ) -> None: ...

    def with_settings(self, settings: Json) -> Self:
        """With the spectators that `decorrelate` names, as a list or as "A,B"."""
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
