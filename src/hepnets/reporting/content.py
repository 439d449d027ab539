"""What a report is made of. All text is plain: it is escaped wherever it is shown."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]  # empty for a list of facts
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()  # lines beneath it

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


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Plot | Table]
    text: str = ""


def with_error(value: float | None, error: float | None) -> str:
    """'0.892 ± 0.003': the value to the precision of its error."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if not error or not math.isfinite(error):
        return f"{value:.4g}"
    decimals = max(0, -math.floor(math.log10(error / 3)))  # two digits for errors of 1x and 2x
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"
