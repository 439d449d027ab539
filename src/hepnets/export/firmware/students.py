"""The table of fixed-point students."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from hepnets.errors import InputError, unknown_name
from hepnets.export.firmware import jet_circuits, muon_circuits
from hepnets.export.firmware.circuit import Circuit
from hepnets.export.firmware.convertible import why_not
from hepnets.export.firmware.jet_ports import DEFAULT_PARTICLES
from hepnets.files import Json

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
        defaults = dict(builder.__kwdefaults__ or {})
        if teacher["task"] == "jets":
            defaults["particles"] = DEFAULT_PARTICLES
        settings = defaults | {key: _checked(name, key, given[key], defaults) for key in given}
        return cls(name, builder, settings, max_luts or default_luts)

    def build(self, ports: Any) -> Circuit:
        keywords = self.builder.__kwdefaults__ or {}
        return self.builder(ports, **{key: self.settings[key] for key in keywords})


def _checked(student: str, key: str, value: Any, defaults: Json) -> Any:
    if key not in defaults:
        raise unknown_name(f"setting of the {student} student", key, defaults)
    is_list = isinstance(defaults[key], tuple)
    numbers = list(value) if is_list and isinstance(value, list | tuple) else [value]
    in_range = all(type(number) is int and 0 < number <= _MOST_UNITS for number in numbers)
    if not (in_range and 0 < len(numbers) <= _MOST_LAYERS):
        wanted = f"up to {_MOST_LAYERS} whole numbers" if is_list else "a whole number"
        raise InputError(f"{key} must be {wanted} from 1 to {_MOST_UNITS}, not {value!r}")
    return numbers if is_list else value
