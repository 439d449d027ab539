"""The table of fixed-point students."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import Json
from hepnets.core.settings import checked, defaults_of, taken_by
from hepnets.export.firmware.circuit import Circuit
from hepnets.export.firmware.convertible import why_not
from hepnets.jets.firmware import circuits as jet_circuits
from hepnets.jets.firmware.ports import DEFAULT_PARTICLES, JetPorts
from hepnets.muons.firmware import circuits as muon_circuits

# Each builder with its default budget of LUTs. Its keyword arguments are its settings.
STUDENTS: dict[str, dict[str, tuple[Callable[..., Circuit], int]]] = {
    "muons": {"compact": (muon_circuits.compact, 15_000), "gnn": (muon_circuits.gnn, 25_000)},
    "jets": {"pfn": (jet_circuits.pfn, 30_000), "efn": (jet_circuits.efn, 30_000)},
}
_FEWEST_LUTS = 2000  # below this, pruning leaves a constant
_MOST_UNITS, _MOST_LAYERS = 256, 8


@dataclass(frozen=True)
class Plan:
    """A student to train, with every setting filled in."""

    name: str
    builder: Callable[..., Circuit]
    settings: Json
    max_luts: int

    @classmethod
    def checked(
        cls, teacher: Json, predictor: Any, name: str | None, given: Json, max_luts: int | None
    ) -> Self:
        """`teacher` is a run's record. The student is by default the one of the same name."""
        students = STUDENTS[teacher["task"]]
        if name is None and teacher["model"] not in students:
            raise InputError(
                f"{teacher['model']} cannot be converted: {why_not(predictor)}; "
                f"it can teach another model (--student {' or '.join(students)})"
            )
        name = name or teacher["model"]
        if name not in students:
            raise unknown_name("student", name, students)
        builder, default_luts = students[name]
        if max_luts is not None and max_luts < _FEWEST_LUTS:
            raise InputError(f"max_luts must be at least {_FEWEST_LUTS:,}, not {max_luts}")
        defaults = defaults_of(builder)
        if teacher["task"] == "jets":
            defaults["particles"] = DEFAULT_PARTICLES
        settings = checked(f"the {name} student", defaults, given)
        if teacher["task"] == "jets":  # which refuses before any file is read
            JetPorts.of(teacher["calibration"], settings["particles"])
        for key in given:
            _check_size(key, settings[key])
        return cls(name, builder, settings, max_luts or default_luts)

    def build(self, ports: Any) -> Circuit:
        return self.builder(ports, **taken_by(self.builder, self.settings))


def _check_size(key: str, value: int | list[int]) -> None:
    sizes = value if isinstance(value, list) else [value]
    if len(sizes) > _MOST_LAYERS or not all(0 < size <= _MOST_UNITS for size in sizes):
        wanted = f"up to {_MOST_LAYERS} numbers" if isinstance(value, list) else "a number"
        raise InputError(f"{key} must be {wanted} from 1 to {_MOST_UNITS}, not {value!r}")
