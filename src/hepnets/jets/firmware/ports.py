"""The hardest particles of a jet in; logits out."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from hepnets.core.settings import Rule
from hepnets.data.ragged import spread
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.export.firmware.words import Word, digitised
from hepnets.jets.arrays import MOMENTA
from hepnets.jets.features import centred
from hepnets.jets.jets import Jets
from hepnets.jets.metrics import Digest, measure
from hepnets.jets.objectives import Classification, classes_of
from hepnets.jets.taggers.inputs import JetInputs

Particles = Annotated[int, Rule("from 1 to 64", lambda count: 0 < count <= 64)]
Z_STEPS, ANGLE_STEPS, LOGIT_STEPS = 512, 128, 64  # in one unit
PARTICLE_WORDS = (
    Word("z", 9, False, f"pT over the whole jet's, in units of 1/{Z_STEPS}; 0 marks an empty slot"),
    Word(
        "dy", 8, True, f"rapidity from the jet's pT-weighted centroid, in units of 1/{ANGLE_STEPS}"
    ),
    Word("dphi", 8, True, f"φ from that centroid, in units of 1/{ANGLE_STEPS} radian"),
)
LOGIT_BITS = 10


@dataclass(frozen=True)
class JetPorts:
    classes: list[str]
    particles: int
    # The teacher's.
    signal: str | None = None
    balance: str = "none"
    max_particles: int | None = None

    quality_name: ClassVar = "AUC"

    def fitted_to(self, train: Jets, taught: Columns) -> Self:
        return replace(self, max_particles=train.max_particles)

    @property
    def takes(self) -> JetInputs:
        return JetInputs(MOMENTA, max_particles=self.max_particles)

    @property
    def objective(self) -> Classification:
        return Classification(self.classes, self.signal, self.balance)

    @property
    def inputs(self) -> list[Word]:
        count = self.max_particles
        cut = f"; the jet is its {count} hardest particles" if count else ""
        return [
            replace(word, name=f"p{slot}_{word.name}", meaning=word.meaning + cut)
            for slot in range(self.particles)
            for word in PARTICLE_WORDS
        ]

    @property
    def outputs(self) -> list[Word]:
        against = f"against {self.classes[0]}, in units of 1/{LOGIT_STEPS}, saturating"
        return [
            Word(f"logit_{index}", LOGIT_BITS, True, f"log odds of {name} {against}")
            for index, name in enumerate(self.classes[1:], 1)
        ]

    def encode(self, data: Jets) -> np.ndarray:
        data = self.takes.taken(data, "fixed-point")
        return np.concatenate([self._encode(block) for block in data.blocks()])

    def _encode(self, jets: Jets) -> np.ndarray:
        # In one fixed order, neither ties in pT nor rounding errors depend on the file's order.
        jet = spread(np.arange(len(jets)), jets.offsets)
        order = np.lexsort((jets.phi, jets.rapidity, -jets.pt_gev, jet))
        ordered = Jets(
            jets.offsets, jets.origins, jets.pt_gev[order], jets.rapidity[order], jets.phi[order]
        )
        rank = np.arange(len(jet)) - jets.offsets[jet]
        kept = rank < self.particles
        values = np.zeros((len(jets), self.particles, len(PARTICLE_WORDS)), np.float32)
        values[jet[kept], rank[kept]] = np.column_stack(centred(ordered))[kept]
        values *= (Z_STEPS, ANGLE_STEPS, ANGLE_STEPS)
        return digitised(values.reshape(len(jets), len(self.inputs)), self.inputs)

    def decode(self, words: np.ndarray) -> Columns:
        logits = np.pad(words / LOGIT_STEPS, ((0, 0), (1, 0)))
        raw = {f"{word.name}_word": words[:, i] for i, word in enumerate(self.outputs)}
        return self.objective.columns(logits) | raw

    def targets(self, data: Jets, taught: Columns) -> tuple[np.ndarray, np.ndarray]:
        """The teacher's scores. They hold what negative weights taught, so sizes are enough."""
        scores = [taught[name] for name in self.objective.outputs]
        truth = Digest.of_truth(self.objective.aligned(data)).weighted(self.balance)
        return np.column_stack(scores), np.abs(truth.weights)

    def quality(self, data: Jets, columns: Columns) -> float:
        return measure(self.objective.aligned(data), columns, balance=self.balance)["auc"]


def ports_for(teacher: Any, *, particles: Particles = 16) -> JetPorts:
    if not (objective := classes_of(teacher.objective)):
        raise InputError("fixed-point jet models are classifiers, and this run is a regression")
    if spectators := teacher.inputs.spectators:
        raise InputError(
            f"this run is decorrelated from {', '.join(spectators)}, which a fixed-point model is "
            "not given; quantize a run that was trained without --decorrelate"
        )
    return JetPorts(list(objective.names), particles, objective.signal, objective.balance)
