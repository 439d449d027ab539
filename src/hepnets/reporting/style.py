"""The look of every plot."""

from contextlib import AbstractContextManager

import matplotlib.style
import mplhep
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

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
    figure = Figure(figsize=(5.6, 4.2), layout="constrained")
    return figure, figure.add_subplot(xlabel=xlabel, ylabel=ylabel)


def literal(text: str) -> str:
    """A user's text, such as a class name, that Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")
