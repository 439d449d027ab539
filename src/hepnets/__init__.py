"""Collider-physics neural networks, from data files to the trigger."""

from importlib import import_module
from typing import Any

from hepnets.errors import InputError
from hepnets.runtime.backend import select_backend

__all__ = ["InputError", "Recipe", "define_model", "load_model", "load_plugin"]
__version__ = "0.2.0"

# Names that would be slow to import now, by the module that has them.
_IMPORTED_ON_USE = {
    "hepnets.archs.loading": "load_model",
    "hepnets.core.plugins": "load_plugin",
    "hepnets.training.definitions": "define_model",
    "hepnets.training.recipe": "Recipe",
    # What scripts reach through `import energyflow as ef`.
    "hepnets": "archs datasets utils",
    "hepnets.datasets": "qg_jets qg_nsubs",
    "hepnets.utils": """
        center_ptyphims etas_from_p4s etas_from_pts_ys_ms flat_metric ischrgd m2s_from_p4s
        ms_from_p4s ms_from_ps p4s_from_ptyphims p4s_from_ptyphipids phi_fix phis_from_p4s
        pids2chrgs pids2ms pt2s_from_p4s pts_from_p4s ptyphims_from_p4s reflect_ptyphims
        rotate_ptyphims sum_ptyphims sum_ptyphipids ys_from_p4s ys_from_pts_etas_ms
    """,
}
_HOMES = {name: home for home, names in _IMPORTED_ON_USE.items() for name in names.split()}

select_backend()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hepnets' has no attribute {name!r}")
    if _HOMES[name] == __name__:
        return import_module(f"{__name__}.{name}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
