"""The self-contained HTML page."""

import base64
import io
from collections.abc import Sequence

import jinja2
from matplotlib.figure import Figure

from hepnets.core.files import PathLike, atomic_path
from hepnets.reporting.content import Plot, Section


def write_page(path: PathLike, title: str, sections: Sequence[Section]) -> None:
    """Write one file that holds its own pictures and needs no network."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.filters["data_url"] = _data_url
    pages.tests["plot"] = lambda item: isinstance(item, Plot)
    html = pages.get_template("page.html").render(title=title, sections=sections)
    with atomic_path(path) as scratch:
        scratch.write_text(html, encoding="utf-8")


def _data_url(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
