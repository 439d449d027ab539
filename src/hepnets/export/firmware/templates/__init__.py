"""The text files of a project."""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hepnets.export.firmware"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def rendered(name: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{name}.jinja").render(values)
