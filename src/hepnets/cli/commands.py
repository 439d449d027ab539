"""How commands are declared and how they print."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from hepnets.cli.config import Config
from hepnets.reporting.content import Table

Command = Callable[..., None]


class _App(typer.Typer):
    def command(self, *arguments: Any, **more: Any) -> Callable:
        register = super().command(*arguments, **more)
        return lambda command: register(_with_shared_options(command))


def new_app(description: str) -> typer.Typer:
    # Plain help: formatting it with rich would take longer than all the rest of the start-up.
    return _App(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def _with_shared_options(command: Command) -> Command:
    """Offer `--config`, and as options the fields of each parameter that is a dataclass."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)
    }

    @wraps(command)
    def run(config: Path | None, **given: Any) -> None:
        built = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**given, **built)

    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in declared.items()
        for parameter in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [own]
        )
    ]
    flat.append(
        inspect.Parameter("config", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Config)
    )
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def show(table: Table, report: Path | None = None) -> None:
    """Print a table in aligned columns. Cells are never cut or interpreted."""
    rows = [table.header, *table.rows] if table.header else table.rows
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if table.title:
        print(table.title)
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if table.notes:
        print("", *table.notes, sep="\n")
    if report:
        print(f"\nReport: {report}")


def show_comparison(table: Table, report: Path) -> None:
    """Print a comparison with a column for each model, which suits a terminal better."""
    show(table.transposed(), report)
