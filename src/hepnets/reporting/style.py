"""The look of every plot."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager

import matplotlib.style
import mplhep
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

_SIZE = (5.6, 4.2)  # inches
_LEGEND_LETTERS = 76  # that fit across it, where a key takes the room of six
_REPORT_SIZES = {
    "font.size": 11,
    "axes.labelsize": 12,
    "axes.titlesize": 12,
    "axes.linewidth": 1,
    "legend.fontsize": 9.5,
    "xtick.labelsize": 10.5,
    "ytick.labelsize": 10.5,
    "xtick.major.size": 6,
    "ytick.major.size": 6,
    "xtick.minor.size": 3,
    "ytick.minor.size": 3,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "axes.prop_cycle": cycler(color=matplotlib.color_sequences["petroff10"]),
}


def plot_style() -> AbstractContextManager[None]:
    """The workflows draw inside this context, which leaves the user's own settings alone."""
    return matplotlib.style.context(["default", mplhep.style.CMS, _REPORT_SIZES])


def new_plot(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    """A figure of the report's usual size, with one labelled pair of axes."""
    figure = Figure(figsize=_SIZE, layout="constrained")
    return figure, figure.add_subplot(xlabel=xlabel, ylabel=ylabel)


def new_small_plots(xlabels: Sequence[str], ylabel: str) -> tuple[Figure, list[Axes]]:
    """A figure of the same width with up to four pairs of axes, two in a row."""
    figure = Figure(figsize=_SIZE, layout="constrained")
    panels = [figure.add_subplot(2, 2, place + 1) for place in range(len(xlabels))]
    for axes, xlabel in zip(panels, xlabels, strict=True):
        axes.set_xlabel(xlabel, size=10)
        axes.set_ylabel(ylabel, size=10)
        axes.tick_params(labelsize=8, length=3, pad=3, top=False, right=False)
    return figure, panels


def legend_above(figure: Figure) -> None:
    """The legend of the first axes, above them, where even a dozen entries hide no curve."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if labels:
        columns = max(1, min(len(labels), _LEGEND_LETTERS // (max(map(len, labels)) + 6)))
        figure.legend(handles, labels, loc="outside upper center", ncols=columns, columnspacing=1.2)
        figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(labels) / columns))


def literal(text: str) -> str:
    """A user's text, such as a class name, that Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")
