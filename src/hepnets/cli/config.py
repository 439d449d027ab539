"""`--config`: a TOML file of options, which those on the command line override."""

import json
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from hepnets.core.files import Json, reading
from hepnets.core.urls import is_url
from hepnets.errors import InputError, unknown_name

# The options that name files, which the TOML file does from its own folder.
_PATHS = ("files", "file", "run", "out", "scratch", "mapping", "class", "test")


def _load(context: Context, path: Path | None) -> None:
    if path is None:
        return
    with reading(path, "TOML"):
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    try:
        options = _options_for(context, content)
        parameters = _parameters(context.command)
        context.default_map = {
            parameters[name].name: _as_typed(name, value, parameters[name], path.parent)
            for name, value in options.items()
        }
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


Config = Annotated[
    Path | None,
    Option(metavar="FILE", help="A TOML file of options.", is_eager=True, callback=_load),
]


def _options_for(context: Context, content: Json) -> Json:
    """Those at the top of the file that the command has, and then those of its own table."""
    commands = list(_commands(context.find_root().command))
    own, top = _parameters(context.command), _spelt(content)
    tables = {c.name: top.pop(c.name, {}) for c in {c.name: c for c in commands}.values()}
    _check(top, [name for command in commands for name in _parameters(command)], "option")
    for title, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"{title} is a command, so its options go below a line [{title}]")
        known = [name for c in commands if c.name == title for name in _parameters(c)]
        _check(_spelt(table), known, f"option of [{title}]")
    options: Json = {}
    for given in (top, _spelt(tables[context.command.name])):
        settings = given.get("set", {}) if "set" in own else {}
        if not isinstance(settings, dict):
            raise InputError("settings go below a line [set], each as NAME = VALUE")
        options |= {name: value for name, value in given.items() if name in own and name != "set"}
        if settings:
            options["set"] = options.get("set", {}) | settings
    return options


def _check(options: Json, known: list[str], what: str) -> None:
    if "plugin" in options:
        raise InputError("a plugin is code, which no file may start; give --plugin yourself")
    for name in options:
        if name not in known:
            raise unknown_name(what, name, dict.fromkeys(known))
    for title in ("class", "select", "cross-section"):
        table = options[title] if isinstance(options.get(title), dict) else {}
        for name in _spelt(table).keys() & {*known} - {"signal"}:  # which may well name a class
            raise InputError(f"{name} belongs above the line [{title}]")


def _commands(group: Any) -> Iterator[Any]:
    for command in group.commands.values():
        yield from _commands(command) if hasattr(command, "commands") else [command]


def _parameters(command: Any) -> dict[str, Any]:
    """By their names in the file: those of the options without their dashes."""
    named = {one.opts[0].removeprefix("--"): one for one in command.params if one.name != "config"}
    if "set" in named:
        named["set"] = named.pop("file-settings")
    return named


def _spelt(options: Json) -> Json:
    return {name.lower().replace("_", "-"): value for name, value in options.items()}


def _as_typed(name: str, value: Any, parameter: Any, folder: Path) -> Any:
    """The value as the command line would give it. A table stands for several NAME=VALUE."""

    def word(one: Any) -> str:
        if isinstance(one, dict | list):
            raise InputError(f"{name} cannot be {one!r}")
        is_path = name in _PATHS and not is_url(one)
        return str(folder / os.path.expanduser(str(one)) if is_path else one)  # noqa: PTH111

    def words(given: Any) -> list[str]:
        return [word(one) for one in (given if isinstance(given, list) else [given])]

    is_repeated = parameter.multiple or parameter.nargs == -1
    if isinstance(value, dict) and name == "mapping":
        return value
    if isinstance(value, dict) and name == "set":
        return [f"{key}={json.dumps(one, default=str)}" for key, one in value.items()]
    if isinstance(value, dict) and is_repeated:
        sign = ": " if name == "select" else "="
        return [f"{key}{sign}{text}" for key, given in value.items() for text in words(given)]
    if name == "class":
        raise InputError("classes go below a line [class], each as NAME = FILES")
    return words(value) if is_repeated or parameter.nargs > 1 else ",".join(words(value))
