"""A model's settings are the keyword-only arguments of the functions that define it."""

import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from hepnets.core.files import Json
from hepnets.errors import InputError, check_choice

Function = Callable[..., Any]
Result = TypeVar("Result")


class Rule(NamedTuple):
    """A limit on a setting, written into its annotation with `Annotated`."""

    wanted: str
    holds: Callable[[Any], bool]


Positive = Annotated[float, Rule("a positive number", lambda value: value > 0)]
Count = Annotated[int, Rule("a whole number from 0", lambda value: value >= 0)]
Sizes = Annotated[
    Sequence[int],
    Rule("one or more positive whole numbers", lambda sizes: min(sizes, default=0) > 0),
]

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a name",
    dict: "a table of names and values",
}


def defaults_of(functions: Iterable[Function]) -> Json:
    """The settings of all these functions, as `run.json` holds them."""
    return {name: _plain(name, one.default) for name, one in _parameters(functions).items()}


def checked(model: str, functions: Sequence[Function], given: Json) -> Json:
    """`given` laid over the defaults. A lone value in place of a list becomes one."""
    parameters, settings = _parameters(functions), defaults_of(functions)
    for name, value in given.items():
        check_choice(f"setting of {model}", name, settings)
        settings[name] = _checked(name, _plain(name, value), settings[name], parameters[name])
    return settings


def called(function: Callable[..., Result], settings: Json, *arguments: Any) -> Result:
    """Call `function` with `arguments`, and with those of the `settings` that it takes."""
    taken = _parameters([function]).keys() & settings.keys()
    return function(*arguments, **{name: settings[name] for name in taken})


def _parameters(functions: Iterable[Function]) -> dict[str, inspect.Parameter]:
    found: dict[str, inspect.Parameter] = {}
    for function in functions:
        try:
            signature = inspect.signature(function, eval_str=True)
        except NameError:  # in an annotation that only a type checker can read
            signature = inspect.signature(function)
        found |= {n: one for n, one in signature.parameters.items() if one.kind is one.KEYWORD_ONLY}
    return found


def _plain(name: str, value: Any) -> Any:
    if value is inspect.Parameter.empty:
        raise InputError(f"the setting {name} needs a default")
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=lambda array: array.tolist()))
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"the setting {name} must be a finite number, a name, true, false, None, or a list or "
            f"dict of those, not {value!r}"
        ) from None


def _checked(name: str, value: Any, default: Any, parameter: inspect.Parameter) -> Any:
    """A value is of its default's kind, unless the annotation allows several."""
    kind, rules = parameter.annotation, []
    if get_origin(kind) is Annotated:
        kind, *rules = get_args(kind)
    if get_origin(kind) is Literal:
        check_choice(name, value, get_args(kind))
    wanted, fits, given = "", True, value
    if default is None or get_origin(kind) in (Union, UnionType):
        pass
    elif isinstance(default, list):
        value, kinds = value if isinstance(value, list) else [value], set(map(type, default))
        wanted = f"a list like {default}"
        fits = not kinds or all(_is_among(item, kinds) for item in value)
    else:
        kind = float if kind is float else type(default)
        wanted, fits = _KINDS[kind], _is_among(value, {kind})
    for rule in (rule for rule in rules if isinstance(rule, Rule)):
        wanted, fits = rule.wanted, fits and rule.holds(value)
    if not fits:
        raise InputError(f"the setting {name} must be {wanted}, not {given!r}")
    return value


def _is_among(value: Any, kinds: set[type]) -> bool:
    return type(value) in kinds or (type(value) is int and float in kinds)
