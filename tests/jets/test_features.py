from dataclasses import replace

import numpy as np
import pytest
import vector
from hypothesis import given
from hypothesis import strategies as st

from hepnets import InputError
from hepnets.jets import Jets
from hepnets.jets.features import OBSERVABLES, centred, observables
from hepnets.jets.images import jet_images

RANDOM = np.random.default_rng(0)
# Rows of pT, y, φ and the PDG code for each jet.
PARTICLES = [
    np.array([RANDOM.exponential(20, n), *RANDOM.normal(1, 0.15, (2, n)), ([22, -211] * n)[:n]])
    for n in (30, 1, 2, 80, 7)
]
JETS = Jets.from_arrays(*zip(*PARTICLES, strict=True))


def plainly_centred(pt, y, phi):
    return pt / pt.sum(), y - np.average(y, weights=pt), phi - np.average(phi, weights=pt)


def plain_observables(pt, y, phi):
    z, dy, dphi = plainly_centred(pt, y, phi)
    dr = np.hypot(dy, dphi)
    total = vector.array({"pt": pt, "eta": y, "phi": phi, "mass": 0 * pt}).sum()
    spreads = np.linalg.eigvalsh(np.cov([dy, dphi], aweights=z, ddof=0))
    return {
        "multiplicity": len(pt),
        "pt_gev": total.pt,
        "mass_gev": total.mass,
        "lha": z @ dr**0.5,
        "width": z @ dr,
        "thrust": z @ dr**2,
        "ptd": np.linalg.norm(z),
        "leading_z": z.max(),
        "n95": 1 + np.searchsorted(np.cumsum(np.sort(z)[::-1]), 0.95),
        "planar_flow": 4 * spreads.prod() / spreads.sum() ** 2 if len(pt) > 1 else 0,
    }


def moved(turn, boost):
    phi = np.angle(np.exp(1j * (JETS.phi + turn))).astype(np.float32)
    return replace(JETS, phi=phi, rapidity=JETS.rapidity + np.float32(boost))


moves = given(st.floats(-7, 7) | st.just(np.pi - 1), st.floats(-3, 3))


@moves
def test_centring_is_right_anywhere_on_the_cylinder(turn, boost):
    expected = np.hstack([plainly_centred(*particles[:3]) for particles in PARTICLES])
    np.testing.assert_allclose(centred(moved(turn, boost)), expected, atol=3e-6)


@moves
def test_observables_match_their_definitions_anywhere(turn, boost):
    found = observables(moved(turn, boost))
    for row, particles in enumerate(PARTICLES):
        expected = plain_observables(*particles[:3])
        assert {n: found[n][row] for n in found} == pytest.approx(expected, rel=1e-4, abs=1e-4)


@moves
def test_images_are_histograms_about_the_centroid(turn, boost):
    images = jet_images(moved(turn, boost), pixels=9, width=0.5, charged_counts=True)
    for image, particles in zip(images, PARTICLES, strict=True):
        z, dy, dphi = plainly_centred(*particles[:3])
        for channel, weights in enumerate([z, particles[3] != 22]):
            expected, *_ = np.histogram2d(dphi, dy, 9, [(-0.25, 0.25)] * 2, weights=weights)
            np.testing.assert_allclose(image[..., channel], expected, atol=1e-6)


def test_a_jet_does_not_depend_on_the_others():
    rows = np.arange(5000) % len(JETS)
    assert np.array_equal(jet_images(JETS[rows], 5), jet_images(JETS, 5)[rows])
    for name, values in observables(JETS[rows]).items():
        assert np.array_equal(values, observables(JETS, [name])[name][rows])


@pytest.mark.filterwarnings("error")
def test_empty_jets_give_zeros():
    jets = Jets.from_arrays(*[[[], [1.0], []]] * 3)
    assert all(values[0] == values[2] == 0 for values in observables(jets).values())
    assert jet_images(jets).sum(axis=(1, 2, 3)).tolist() == [0, 1, 0]
    assert [len(values) for values in observables(jets[:0]).values()] == [0] * len(OBSERVABLES)


def test_what_is_missing_is_named():
    with pytest.raises(InputError, match="did you mean 'mass_gev'"):
        observables(JETS, ["mass"])
    with pytest.raises(InputError, match="lacks particle_type"):
        jet_images(replace(JETS, particle_type=None), charged_counts=True)
