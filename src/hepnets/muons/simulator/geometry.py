"""The rings of chambers in one endcap."""

from dataclasses import dataclass, replace
from typing import NamedTuple

SECTOR_DEGREES = 60
FIRST_SECTOR_DEGREES = 15  # also the edge of a chamber, in every ring


@dataclass(frozen=True)
class Readout:
    """How a kind of chamber turns a muon into a hit."""

    efficiency: float
    theta_step_units: int = 1
    theta_noise_units: float = 0.3
    layers: int = 1
    depth_m: float = 0.0  # from the first layer to the last
    bend_lever_m: float = 0.0  # the bend is the change of φ, in its units, over this distance
    max_bend: int = 0
    corrects_front_rear: bool = False  # φ is moved along the bend to the ring's middle plane
    is_csc: bool = False


class Ring(NamedTuple):
    slot: str
    number: int
    z_m: tuple[float, float]  # front and rear chambers
    r_m: tuple[float, float]
    chamber_degrees: int
    pitch_degrees: float  # of a half-strip, a strip or a pad
    readout: Readout
    bend_step: float = 1.0

    @property
    def middle_z_m(self) -> float:
        return sum(self.z_m) / 2


_OUTER_CSC = Readout(0.94, layers=6, depth_m=0.127, bend_lever_m=0.0065, max_bend=1, is_csc=True)
_ME12 = replace(_OUTER_CSC, bend_lever_m=0.12, max_bend=80, corrects_front_rear=True)
# Its wires are tilted, which blurs θ.
_ME11 = replace(_ME12, efficiency=0.97, theta_noise_units=0.5, depth_m=0.11, bend_lever_m=0.107)
_RPC = Readout(0.93, theta_step_units=10)
_INNER_RPC = Readout(0.95, theta_step_units=4)
_GE11 = Readout(0.96, 2, layers=2, depth_m=0.02, bend_lever_m=0.008, max_bend=3)
_GE21 = Readout(0.96, 2, layers=2, depth_m=0.04, bend_lever_m=0.008, max_bend=2)
_ME0 = Readout(0.96, layers=6, depth_m=0.17, bend_lever_m=0.078, max_bend=24)

RINGS = (
    Ring("ME1/1", 4, (5.86, 6.16), (1.07, 1.57), 10, 0.104, _ME11, bend_step=1.846),
    Ring("ME1/1", 1, (5.86, 6.16), (1.57, 2.63), 10, 0.078, _ME11),
    Ring("ME1/2", 2, (6.84, 7.12), (2.82, 4.54), 10, 0.0625, _ME12),
    Ring("ME2", 1, (8.15, 8.40), (1.47, 3.36), 20, 0.125, _OUTER_CSC),
    Ring("ME2", 2, (8.15, 8.40), (3.66, 6.85), 10, 0.0625, _OUTER_CSC),
    Ring("ME3", 1, (9.24, 9.49), (1.67, 3.36), 20, 0.125, _OUTER_CSC),
    Ring("ME3", 2, (9.24, 9.49), (3.66, 6.85), 10, 0.0625, _OUTER_CSC),
    Ring("ME4", 1, (10.14, 10.39), (1.87, 3.36), 20, 0.125, _OUTER_CSC),
    Ring("ME4", 2, (10.14, 10.39), (3.66, 6.85), 10, 0.0625, _OUTER_CSC),
    # The rest are approximate: placed to match the real hits' θ ranges and φ differences.
    Ring("RE1", 2, (7.00, 7.28), (3.00, 4.54), 10, 0.3125, _RPC),
    Ring("RE2", 2, (7.92, 7.98), (3.35, 5.20), 10, 0.3125, _RPC),
    Ring("RE3", 1, (9.66, 9.72), (1.60, 3.20), 20, 0.2, _INNER_RPC),
    Ring("RE3", 2, (9.66, 9.72), (3.35, 5.00), 10, 0.3125, _RPC),
    Ring("RE3", 3, (9.66, 9.72), (5.00, 6.85), 10, 0.3125, _RPC),
    Ring("RE4", 1, (10.57, 10.63), (1.85, 3.20), 20, 0.2, _INNER_RPC),
    Ring("RE4", 2, (10.57, 10.63), (3.35, 5.00), 10, 0.3125, _RPC),
    Ring("RE4", 3, (10.57, 10.63), (5.00, 6.85), 10, 0.3125, _RPC),
    Ring("GE1/1", 1, (5.66, 5.70), (1.31, 2.40), 10, 0.053, _GE11),
    Ring("GE2/1", 1, (7.92, 8.02), (1.43, 3.20), 20, 0.053, _GE21),
    Ring("ME0", 1, (5.38, 5.40), (0.63, 1.47), 20, 0.053, _ME0),
)
