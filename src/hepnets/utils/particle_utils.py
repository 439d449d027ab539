"""The kinematic helpers, under the name of EnergyFlow's module."""
# ruff: noqa: F401

from hepnets.utils.alignment import (
    center_ptyphims,
    reflect_ptyphims,
    rotate_ptyphims,
    sum_ptyphims,
    sum_ptyphipids,
)
from hepnets.utils.four_vectors import (
    etas_from_p4s,
    etas_from_pts_ys_ms,
    flat_metric,
    m2s_from_p4s,
    ms_from_p4s,
    ms_from_ps,
    p4s_from_ptyphims,
    p4s_from_ptyphipids,
    phi_fix,
    phis_from_p4s,
    pt2s_from_p4s,
    pts_from_p4s,
    ptyphims_from_p4s,
    ys_from_p4s,
    ys_from_pts_etas_ms,
)
from hepnets.utils.particle_properties import ischrgd, pids2chrgs, pids2ms

__all__ = [name for name, value in globals().items() if callable(value)]
