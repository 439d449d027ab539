"""From the content of a TOML mapping to a `ColumnMap`, with every mistake named."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

from hepnets.core.files import Json, PathLike, open_binary, reading
from hepnets.errors import InputError, check_choice, unknown_name
from hepnets.jets.labels import ClassNames
from hepnets.jets.particles import TYPE_FLAGS
from hepnets.jets.readers.column_map import GEV_IN_A_UNIT, MOMENTUM_SETS, ColumnMap

_MOMENTA = tuple(dict.fromkeys(role for roles in MOMENTUM_SETS for role in roles))
_ROLES = (*_MOMENTA, "energy", "mass", "pdg_id", "valid", *TYPE_FLAGS)
_TEXTS = ("weight", "event", "tree", "unit")
_KEYS = ("particles", "collections", "jet_features", "label", "class_names", "target", *_TEXTS)
_OF_A_COLLECTION = ("features", "jet_index", "valid")


def load_mapping(path: PathLike) -> Json:
    """The checked content of a TOML mapping, which `read` takes in place of its path."""
    with reading(path, "TOML"), open_binary(path) as file:
        content = tomllib.loads(file.read().decode("utf-8-sig"))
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
    for key in content:
        if key in _ROLES or key == "features":
            raise InputError(f"{key} belongs below the line [particles]")
        check_choice("key", key, _KEYS)
    if not content:
        raise InputError("is empty")
    particles = _table("particles", content.get("particles", {}), (*_ROLES, "features"))
    features = particles.pop("features", [])
    _check_roles(particles)
    texts: Json = {key: _text(key, content[key]) for key in _TEXTS if key in content}
    if texts.get("unit", "GeV").lower() not in GEV_IN_A_UNIT:
        raise unknown_name("unit", texts["unit"], ("GeV", "MeV", "TeV"))
    scales: dict[str, float] = {}
    return ColumnMap(
        particles={role: _text(role, column) for role, column in particles.items()},
        particle_features=_features("features", features, scales),
        jet_features=_features("jet_features", content.get("jet_features", []), scales),
        **_collections(content.get("collections", {}), scales),
        scales=scales,
        label=names_of("label", content.get("label", [])),
        class_names=_class_names(content.get("class_names", [])),
        target=names_of("target", content.get("target", [])),
        **texts,
    )


def _table(name: str, value: Any, keys: Sequence[str]) -> Json:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a table with any of {', '.join(keys)}, not {value!r}")
    for key in value:
        if key in _KEYS and name.startswith(("particles", "collections")):
            raise InputError(f"{key} belongs above the line [{name}]")
        check_choice(f"key in [{name}]", key, keys)
    return dict(value)


def _collections(tables: Any, scales: dict[str, float]) -> Json:
    """The fields of `ColumnMap` for the tables such as [collections.SV]."""
    if not (isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values())):
        raise InputError("each further collection needs a table such as [collections.SV]")
    found: Json = {"collection_features": {}, "jet_indices": {}, "valid": {}}
    for name, given in tables.items():
        table = _table(place := f"collections.{name}", given, _OF_A_COLLECTION)
        if not (name.isidentifier() and table.get("features")):
            raise InputError(f"[{place}] needs a name of letters and digits, and some features")
        features = _features(f"{place}.features", table["features"], scales, f"{name}.")
        found["collection_features"] |= features
        for key, field in (("jet_index", "jet_indices"), ("valid", "valid")):
            if key in table:
                found[field][name] = _text(key, table[key])
    return found


def _check_roles(particles: Json) -> None:
    given = {role for role in particles if role in _MOMENTA}
    if given and given not in map(set, MOMENTUM_SETS):
        choices = "; or ".join(", ".join(roles) for roles in MOMENTUM_SETS)
        raise InputError(f"[particles] needs {choices}; but has {', '.join(sorted(given))}")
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


def _features(key: str, value: Any, scales: dict[str, float], prefix: str = "") -> dict[str, str]:
    """Each feature's column, by its name. Any factors are added to `scales`."""
    if not isinstance(value, dict):
        return {prefix + column: column for column in names_of(key, value)}
    columns = {}
    for name, given in value.items():
        if isinstance(given, dict):
            scale = _table(name, given, ("column", "scale")).get("scale", 1)
            if type(scale) not in (int, float) or not 0 < abs(scale) < math.inf:
                raise InputError(
                    f"the scale of {name} must be a number other than 0, not {scale!r}"
                )
            scales[prefix + name], given = scale, given.get("column", name)
        columns[prefix + name] = _text(f"{key}.{name}", given)
    return columns


def _class_names(value: Any) -> ClassNames:
    if not isinstance(value, dict):
        return names_of("class_names", value)
    numbers = {name: v if isinstance(v, list) else [v] for name, v in value.items()}
    every = [number for values in numbers.values() for number in values]
    if not all(isinstance(number, int) for number in every) or len(set(every)) < len(every):
        raise InputError("class_names must give each class whole numbers of its own")
    return numbers
