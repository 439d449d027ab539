"""Which columns of a file mean what."""

from dataclasses import dataclass, field, replace
from typing import Self

from hepnets.errors import InputError
from hepnets.jets.arrays import collection_of
from hepnets.jets.labels import ClassNames

GEV_IN_A_UNIT = {"gev": 1.0, "mev": 1e-3, "tev": 1e3}
MOMENTUM_SETS = (("px", "py", "pz"), ("pt", "eta", "phi"), ("pt", "rapidity", "phi"))

_MASS_ROLES = {"mass", "energy"}


@dataclass(frozen=True)
class ColumnMap:
    """Only `scales`, `class_names`, `tree` and `unit` are not column names."""

    particles: dict[str, str]  # by role: "pt", "px", "pdg_id", ...
    particle_features: dict[str, str] = field(default_factory=dict)  # by the feature's name
    jet_features: dict[str, str] = field(default_factory=dict)
    collection_features: dict[str, str] = field(default_factory=dict)  # by "SV.mass" and the like
    jet_indices: dict[str, str] = field(default_factory=dict)  # by collection
    valid: dict[str, str] = field(default_factory=dict)  # by collection: false in its padding
    scales: dict[str, float] = field(default_factory=dict)  # factors, by the feature's name
    label: tuple[str, ...] = ()  # one column, or one for each class
    class_names: ClassNames = ()
    target: tuple[str, ...] = ()
    weight: str | None = None
    event: str | None = None
    tree: str | None = None
    unit: str | None = None  # of the particles' momenta, if not GeV

    def __post_init__(self) -> None:
        names = [name for name, _ in self.features]
        for name in (name for name in self.scales if names.count(name) > 1):
            raise InputError(f"two features are called {name}, and one is scaled; rename either")

    @property
    def is_whole(self) -> bool:
        """Whether it names the momenta. If not, it adds to a known layout."""
        return "pt" in self.particles or "px" in self.particles

    @property
    def first_momentum(self) -> str:
        """The column whose shape the other particle columns must have."""
        return self.particles.get("pt") or self.particles["px"]

    @property
    def gev_in_a_unit(self) -> float:
        return GEV_IN_A_UNIT[(self.unit or "GeV").lower()]

    @property
    def features(self) -> list[tuple[str, str]]:
        """The name and the column of each, of every kind."""
        kinds = (self.particle_features, self.collection_features, self.jet_features)
        return [feature for kind in kinds for feature in kind.items()]

    @property
    def valid_columns(self) -> dict[str, str]:
        """`valid`, for the collections of which any feature is read."""
        read = set(map(collection_of, self.collection_features))
        return {name: column for name, column in self.valid.items() if name in read}

    @property
    def columns(self) -> list[str]:
        features = [*(column for _, column in self.features), *self.valid_columns.values()]
        singles = [column for column in (self.weight, self.event) if column]
        return [*self.particles.values(), *features, *self.label, *self.target, *singles]

    def added_to(self, known: "ColumnMap") -> Self:
        """A known layout's mapping, with all that this one adds or says otherwise."""

        def both(own: dict[str, str], theirs: dict[str, str]) -> dict[str, str]:
            return theirs | {
                n: c for n, c in own.items() if not (n in theirs and is_only_scaled(n, c))
            }

        def is_only_scaled(name: str, column: str) -> bool:
            """Then its column was taken to be called like itself."""
            return name in self.scales and name in (column, f"{collection_of(name)}.{column}")

        replaced = _MASS_ROLES if _MASS_ROLES & self.particles.keys() else ()
        particles = {role: c for role, c in known.particles.items() if role not in replaced}
        truth = self if self.label or self.target else known
        names = known.class_names if truth.label == known.label else ()
        return replace(
            self,
            particles=particles | self.particles,
            particle_features=both(self.particle_features, known.particle_features),
            collection_features=both(self.collection_features, known.collection_features),
            jet_features=both(self.jet_features, known.jet_features),
            label=truth.label,
            target=truth.target,
            class_names=self.class_names or names,
            weight=self.weight or known.weight,
            event=self.event or known.event,
            unit=self.unit or known.unit,
        )
