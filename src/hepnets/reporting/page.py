"""The self-contained HTML page, and its figures beside it."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from hepnets.core.files import PathLike, atomic_path
from hepnets.reporting.content import Plot, Section
from hepnets.reporting.figures import FIGURES, figure_names, replace_figures
from hepnets.reporting.numbers import figure_csv


def write_page(path: PathLike, title: str, sections: Sequence[Section]) -> None:
    """Write one file that holds its own pictures and needs no network, and the folder `figures`."""
    folder, files, pictures = Path(path).parent, {}, {}
    plots = [item for section in sections for item in section.items if isinstance(item, Plot)]
    for plot, name in zip(plots, figure_names(plots, folder), strict=True):
        png, files[f"{name}.pdf"] = _drawn(plot.figure)
        files[f"{name}.csv"] = figure_csv(plot.figure).encode()
        pictures[plot] = {"png": base64.b64encode(png).decode(), "path": f"{FIGURES}/{name}"}
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.tests["plot"] = lambda item: isinstance(item, Plot)
    html = pages.get_template("page.html").render(title=title, sections=sections, pictures=pictures)
    with atomic_path(path) as scratch:
        scratch.write_text(html, encoding="utf-8")
        replace_figures(folder, files)


def _drawn(figure: Figure) -> tuple[bytes, bytes]:
    """As PNG and as PDF."""
    if engine := figure.get_layout_engine():  # once, where `savefig` would draw twice for each
        engine.execute(figure)
        figure.set_layout_engine(None)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=130)
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()
