"""What a report is made of. All text is plain: it is escaped wherever it is shown."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from hepnets.core.files import Json

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]  # empty for a list of facts
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()  # lines beneath it

    def transposed(self) -> Table:
        """With its first column as the header."""
        header, *rows = zip(self.header, *self.rows, strict=True)
        return Table(self.title, header, rows, self.notes)

    def _repr_html_(self) -> str:
        """For a report's page, and for a notebook."""

        def each(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        rows = [each("th", self.header), *(each("td", row) for row in self.rows)]
        body = each("caption", [self.title] * bool(self.title))
        body += "\n".join(f"<tr>{row}</tr>" for row in rows if row)
        return f'<div class="table"><table>{body}</table>{each("p", self.notes)}</div>'


@dataclass(frozen=True)
class Plot:
    figure: Figure
    caption: str
    name: str = ""  # for its files; by default they are named after its axes


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Plot | Table]
    text: str = ""


def with_error(value: float | None, error: float | None) -> str:
    """'0.892 ± 0.003': the value to the precision of its error."""
    if value is None or not math.isfinite(value):
        return "n/a"
    # The replicas of a single event differ by rounding alone.
    if not error or not math.isfinite(error) or error < 1e-12 * abs(value):
        return f"{value:.4g}"
    decimals = max(0, -math.floor(math.log10(error / 3)))  # two digits for errors of 1x and 2x
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def shown(figures: Json, name: str, scale: float = 1) -> str:
    """The figure under `name` with the error under `NAME_error`, both times `scale`, as text."""
    value, error = figures.get(name), figures.get(f"{name}_error")
    return with_error(value and value * scale, error and error * scale)


def figures_table(
    title: str, models: Mapping[str, Json], columns: Mapping[str, tuple[str, float]]
) -> Table:
    """A row for each model. `columns` maps each heading to a metric's name and a scale factor."""
    rows = [
        [model, *(shown(metrics, name, scale) for name, scale in columns.values())]
        for model, metrics in models.items()
    ]
    return Table(title, ("model", *columns), rows)


def shares_table(title: str, heads: Sequence[str], counts: Mapping[str, int], total: int) -> Table:
    """A row for each count that is not zero: its name, the count, and its share of `total`."""
    rows = [(name, f"{n:,}", f"{n / total:.1%}") for name, n in counts.items() if n]
    return Table(title, (*heads, "share"), rows)
