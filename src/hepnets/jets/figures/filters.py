"""Contour plots of an EFN's filters Φ in the plane of Δy and Δφ."""

from collections.abc import Mapping

import matplotlib
import numpy as np

from hepnets.jets.metrics.digest import Digest
from hepnets.jets.taggers import Tagger
from hepnets.jets.taggers.networks import EFN_LAYER
from hepnets.reporting.content import Plot, Section
from hepnets.reporting.style import literal, new_plot

_GRID_POINTS = 101


def filter_sections(jets: Digest, taggers: Mapping[str, object]) -> list[Section]:
    """One plot for each EFN among `taggers`, and no section if there is none."""
    efns = {n: one for n, one in taggers.items() if isinstance(one, Tagger) and one.name == "efn"}
    if not efns:
        return []
    grid = np.linspace(-1, 1, _GRID_POINTS, dtype=np.float32) * max(jets.reach, 0.05)
    positions = np.stack(np.meshgrid(grid, grid, indexing="ij"), axis=-1)
    plots = [
        _filter_plot(name, grid, np.asarray(tagger.network.get_layer(EFN_LAYER)(positions)))
        for name, tagger in efns.items()
    ]
    return [Section("EFN filters", plots)]


def _filter_plot(model: str, grid: np.ndarray, filters: np.ndarray) -> Plot:
    """`filters` (Δy, Δφ, latent) holds Φ at the positions `grid` × `grid`."""
    figure, axes = new_plot(r"$\Delta y$", r"$\Delta\phi$")
    peaks = filters.max(axis=(0, 1))
    varying = np.flatnonzero(filters.min(axis=(0, 1)) < peaks / 2)
    areas = (filters > peaks / 2).mean(axis=(0, 1))
    colours = matplotlib.colormaps["viridis"](np.linspace(0.95, 0, len(varying)))
    for index, colour in zip(varying[np.argsort(-areas[varying])], colours, strict=True):
        level = [peaks[index] / 2]
        axes.contour(
            grid, grid, filters[..., index].T, level, colors=[colour], linewidths=0.8
        ).set_gid(f"filter {index}")
    axes.set(aspect="equal", title=literal(model))
    return Plot(
        figure,
        f"Where each of {len(varying)} active filters falls to half of its peak, about the jet "
        "axis. Darker ones cover less area.",
        f"filters {model}",
    )
