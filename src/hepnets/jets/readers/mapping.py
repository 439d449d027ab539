"""Which columns of a file mean what: the content of a TOML mapping, checked."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from hepnets.core.files import Json, PathLike, reading
from hepnets.errors import InputError, check_choice, unknown_name
from hepnets.jets.labels import ClassNames
from hepnets.jets.particles import TYPE_FLAGS

GEV_IN_A_UNIT = {"gev": 1.0, "mev": 1e-3, "tev": 1e3}
MOMENTUM_SETS = (("px", "py", "pz"), ("pt", "eta", "phi"), ("pt", "rapidity", "phi"))
_MOMENTA = tuple(dict.fromkeys(role for roles in MOMENTUM_SETS for role in roles))
_ROLES = (*_MOMENTA, "energy", "mass", "pdg_id", "valid", *TYPE_FLAGS)


@dataclass(frozen=True)
class ColumnMap:
    """Which column holds what. Only `tree`, `unit` and `class_names` are not column names."""

    particles: dict[str, str]  # by role: "pt", "px", "pdg_id", ...
    particle_features: dict[str, str] = field(default_factory=dict)  # by the feature's name
    jet_features: dict[str, str] = field(default_factory=dict)
    label: tuple[str, ...] = ()  # one column, or one for each class
    class_names: ClassNames = ()
    target: tuple[str, ...] = ()
    weight: str | None = None
    event: str | None = None
    tree: str | None = None
    unit: str = "GeV"

    @property
    def first_momentum(self) -> str:
        """The column whose shape the other particle columns must have."""
        return self.particles.get("pt") or self.particles["px"]

    @property
    def columns(self) -> list[str]:
        named = (self.particles, self.particle_features, self.jet_features)
        singles = [column for column in (self.weight, self.event) if column]
        return [*(c for each in named for c in each.values()), *self.label, *self.target, *singles]


def load_mapping(path: PathLike) -> Json:
    """The checked content of a TOML mapping, which `read` takes in place of its path."""
    with reading(path, "TOML"):
        content = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    parse_mapping(content, str(path))
    return content


def parse_mapping(content: Mapping[str, Any], source: str = "mapping") -> ColumnMap:
    try:
        return _parse(dict(content))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def names_of(key: str, value: Any) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    names = value if isinstance(value, list | tuple) else [value]
    return tuple(_text(key, name) for name in names)


def _parse(content: Json) -> ColumnMap:
    keys = [entry.name for entry in fields(ColumnMap) if entry.name != "particle_features"]
    for key in content:
        if key in _ROLES or key == "features":
            raise InputError(f"{key} belongs below the line [particles]")
        check_choice("key", key, keys)
    if not isinstance(content.get("particles"), dict):
        raise InputError("needs a table [particles] that names the momentum columns")
    particles = dict(content["particles"])
    features = particles.pop("features", [])
    for role in particles:
        if role in keys:
            raise InputError(f"{role} belongs above the line [particles]")
        if role not in _ROLES:
            raise unknown_name("key in [particles]", role, (*_ROLES, "features"))
    _check_roles(particles)
    texts = {k: _text(k, content[k]) for k in ("weight", "event", "tree", "unit") if k in content}
    if texts.get("unit", "GeV").lower() not in GEV_IN_A_UNIT:
        raise unknown_name("unit", texts["unit"], ("GeV", "MeV", "TeV"))
    if "label" in content and "target" in content:
        raise InputError("give a label to classify or a target to regress, not both")
    return ColumnMap(
        particles={role: _text(role, column) for role, column in particles.items()},
        particle_features=_named_columns("features", features),
        jet_features=_named_columns("jet_features", content.get("jet_features", [])),
        label=names_of("label", content.get("label", [])),
        class_names=_class_names(content.get("class_names", [])),
        target=names_of("target", content.get("target", [])),
        **texts,
    )


def _check_roles(particles: Json) -> None:
    given = {role for role in particles if role in _MOMENTA}
    if given not in map(set, MOMENTUM_SETS):
        choices = "; or ".join(", ".join(roles) for roles in MOMENTUM_SETS)
        raise InputError(
            f"[particles] needs {choices}; but has {', '.join(sorted(given)) or 'none'}"
        )
    missing = [flag for flag in TYPE_FLAGS if flag not in particles]
    if 0 < len(missing) < len(TYPE_FLAGS):
        raise InputError(
            f"particle types from flags also need {', '.join(missing)}; "
            "a lone column such as the charge goes in the list `features`"
        )


def _text(key: str, value: Any) -> str:
    if not (isinstance(value, str) and value):
        raise InputError(f"{key} must be a name in quotes, not {value!r}")
    return value


def _named_columns(key: str, value: Any) -> dict[str, str]:
    if isinstance(value, dict):
        return {name: _text(f"{key}.{name}", column) for name, column in value.items()}
    return {column: column for column in names_of(key, value)}


def _class_names(value: Any) -> ClassNames:
    if not isinstance(value, dict):
        return names_of("class_names", value)
    numbers = {name: v if isinstance(v, list) else [v] for name, v in value.items()}
    every = [number for values in numbers.values() for number in values]
    if not all(isinstance(number, int) for number in every) or len(set(every)) < len(every):
        raise InputError("class_names must give each class whole numbers of its own")
    return numbers
