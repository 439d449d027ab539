"""The arrays that `Jets` are made of, and their names."""

from dataclasses import dataclass, field

import numpy as np

from hepnets.data.ragged import OFFSETS
from hepnets.data.rows import Columns, Origins

MOMENTA = ("pt_gev", "rapidity", "phi")
IDENTITIES = ("pdg_id", "particle_type")
# In a model's needs, these stand for all the features of their kind that the jets have.
PARTICLE_FEATURES, JET_FEATURES = "every particle feature", "every jet feature"
COLLECTION_FEATURES = "every feature of a further collection"
SPECTATOR = "spectator "  # in a model's needs, this comes before the name of a spectator
MASS = "mass_gev"  # of the particles
WEIGHTS = "the weight"  # their name among the formulas

Formula = tuple[str, str, str]  # a field or feature, its unit, and how a file's columns give it


def collection_of(feature: str) -> str:
    """'SV' for 'SV.mass'."""
    return feature.partition(".")[0]


@dataclass(frozen=True, eq=False, repr=False)
class JetArrays:
    """All particles lie end to end; those of jet i are `offsets[i] : offsets[i + 1]`."""

    offsets: np.ndarray = field(metadata=OFFSETS)  # (jets + 1,) int64, starting at 0
    origins: Origins

    pt_gev: np.ndarray  # (particles,) float32, positive
    rapidity: np.ndarray  # (particles,) float32
    phi: np.ndarray  # (particles,) float32, in any range
    mass_gev: np.ndarray | None = None  # (particles,) float32
    pdg_id: np.ndarray | None = None  # (particles,) int32
    particle_type: np.ndarray | None = None  # (particles,) int8, index into PARTICLE_TYPES
    particle_features: Columns = field(default_factory=dict)  # (particles,) float32

    # Further collections, such as secondary vertices: the offsets of "SV", and "SV.mass" and so on.
    collection_offsets: Columns = field(default_factory=dict, metadata=OFFSETS)
    collection_features: Columns = field(default_factory=dict)  # (objects,) float32

    jet_features: Columns = field(default_factory=dict)  # (jets,) float32
    spectators: Columns = field(default_factory=dict)  # (jets,) float32, to judge sculpting by
    labels: np.ndarray | None = None  # (jets,) int32, index into `class_names`
    class_names: tuple[str, ...] = ()
    targets: Columns = field(default_factory=dict)  # (jets,) float64, for regression
    weights: np.ndarray | None = None  # (jets,) float64, of either sign
    groups: np.ndarray | None = None  # (jets,) int64, usually the event number
    kept: Columns = field(default_factory=dict)  # (jets,) as in the file, with nulls masked
    unstored: np.ndarray | None = None  # (jets,) bool: empty as its file lacks its particles

    # How they were read, which a model trained on them takes over.
    identity: str = "particle_type"  # or "pdg_id", if the codes were asked for by name
    max_particles: int | None = None
    formulas: tuple[Formula, ...] = ()

    @property
    def counts(self) -> np.ndarray:
        """The number of particles in each jet."""
        return np.diff(self.offsets)
