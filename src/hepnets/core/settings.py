"""A model's settings are the keyword-only arguments of the functions that build it."""

import math
from collections.abc import Callable
from typing import Any

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import Json

_KINDS: dict[type, tuple[str, Callable[[Any], bool]]] = {
    bool: ("true or false", lambda value: isinstance(value, bool)),
    int: ("a whole number from 0", lambda value: type(value) is int and value >= 0),
    float: ("a positive number", lambda v: isinstance(v, int | float) and 0 < v < math.inf),
    str: ("a name", lambda value: isinstance(value, str)),
    list: (
        "one or more positive whole numbers",
        lambda sizes: bool(sizes) and all(type(size) is int and size > 0 for size in sizes),
    ),
}


def defaults_of(*builders: Callable[..., Any]) -> Json:
    """The settings of all these functions, with tuples as the lists that JSON makes of them."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for builder in builders
        for name, value in (builder.__kwdefaults__ or {}).items()
    }


def taken_by(builder: Callable[..., Any], settings: Json) -> Json:
    """The keyword arguments for `builder`: its own part of `settings`, or else its defaults."""
    return {name: settings.get(name, default) for name, default in defaults_of(builder).items()}


def completed(model: str, defaults: Json, given: Json) -> Json:
    """`given` laid over `defaults`, for builders that check their own values."""
    for name in given:
        if name not in defaults:
            raise unknown_name(f"setting of {model}", name, defaults)
    return defaults | given


def checked(model: str, defaults: Json, given: Json) -> Json:
    """Like `completed`, with each value of its default's kind. A lone size becomes a list."""
    settings = completed(model, defaults, given)
    for name, value in given.items():
        if isinstance(defaults[name], list):
            settings[name] = list(value) if isinstance(value, list | tuple) else [value]
        wanted, is_valid = _KINDS[type(defaults[name])]
        if not is_valid(settings[name]):
            raise InputError(f"the setting {name} must be {wanted}, not {value!r}")
    return settings
