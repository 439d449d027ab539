"""How a task offers its fixed-point students, and the one that a user has chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

from hepnets.core.files import Json
from hepnets.core.settings import Rule, called, checked
from hepnets.errors import InputError, check_choice
from hepnets.export.firmware.circuit import Circuit
from hepnets.export.firmware.convertible import why_not
from hepnets.export.firmware.words import Ports
from hepnets.training.protocols import Predictor

_FEWEST_LUTS = 2000  # below this, pruning leaves a constant

Width = Annotated[int, Rule("a number from 1 to 256", lambda units: 0 < units <= 256)]
Widths = Annotated[
    Sequence[int],
    Rule(
        "up to 8 numbers from 1 to 256", lambda w: 0 < len(w) <= 8 and 0 < min(w) <= max(w) <= 256
    ),
]


class StudentDesign(NamedTuple):
    """The keyword-only arguments of both functions are the student's settings."""

    builder: Callable[..., Circuit]  # of the ports
    ports: Callable[..., Ports]  # of the teacher
    max_luts: int  # the default budget


@dataclass(frozen=True)
class Plan:
    """A student to train, with every setting filled in."""

    name: str
    builder: Callable[..., Circuit]
    ports: Ports
    settings: Json
    max_luts: int

    @classmethod
    def checked(
        cls,
        students: Mapping[str, StudentDesign],
        teacher: Predictor,
        model: str,
        name: str | None,
        given: Json,
        max_luts: int | None,
    ) -> Self:
        """The student is by default the one that has the name of the teacher's `model`."""
        if name is None and model not in students:
            raise InputError(
                f"{model} cannot be converted: {why_not(teacher)}; "
                f"it can teach another model (--student {' or '.join(students)})"
            )
        check_choice("student", name := name or model, students)
        builder, ports, default_luts = students[name]
        if max_luts is not None and max_luts < _FEWEST_LUTS:
            raise InputError(f"max_luts must be at least {_FEWEST_LUTS:,}, not {max_luts}")
        settings = checked(f"the {name} student", [builder, ports], given)
        own = called(ports, settings, teacher)
        return cls(f"{name}-fixed", builder, own, settings, max_luts or default_luts)
