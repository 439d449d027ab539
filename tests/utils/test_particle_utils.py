import subprocess
import sys

import numpy as np
import pytest
import vector
from numpy.testing import assert_allclose

import hepnets as ef
from hepnets import InputError
from hepnets.utils import particle_utils

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:vector")


@pytest.fixture
def momenta():
    """20 jets of 7 particles, the first two across the seams at 0 and at π."""
    random = np.random.default_rng(0)
    shape = (20, 7)
    axis = np.r_[0, np.pi, random.uniform(-np.pi, np.pi, 18)][:, None]
    return vector.array(
        {
            "pt": random.uniform(1, 50, shape),
            "eta": random.normal(1, 0.2, shape),
            "phi": wrapped(axis + random.normal(0, 0.2, shape)),
            "mass": random.uniform(0.1, 2, shape),
        }
    )


def wrapped(angles):
    return np.angle(np.exp(1j * angles))


def cartesian(p):
    return np.stack([p.E, p.px, p.py, p.pz], axis=-1)


def hadronic(p):
    return np.stack([p.pt, p.rapidity, p.phi % (2 * np.pi), p.mass], axis=-1)


def padded(jets):
    return np.pad(jets, ((0, 0), (0, 2), (0, 0)))


@pytest.mark.parametrize("part", [np.s_[:], 0, (0, 0)])
def test_conversions_against_vector(momenta, part):
    p4s, ptyphims = cartesian(momenta)[part], hadronic(momenta)[part]
    assert_allclose(ef.ptyphims_from_p4s(p4s), ptyphims)
    assert_allclose(ef.ptyphims_from_p4s(p4s.tolist(), mass=False), ptyphims[..., :3])
    assert_allclose(ef.p4s_from_ptyphims(ptyphims), p4s)
    assert_allclose(ef.pt2s_from_p4s(p4s), momenta.pt2[part])
    assert_allclose(ef.m2s_from_p4s(p4s), momenta.mass2[part])
    pt, y, _, mass = np.moveaxis(ptyphims, -1, 0)
    eta = momenta.eta[part]
    assert_allclose(ef.etas_from_p4s(p4s), eta)
    assert_allclose(ef.etas_from_pts_ys_ms(pt, y, mass), eta)
    assert_allclose(ef.ys_from_pts_etas_ms(pt, eta, mass), y)


def test_limits():
    assert_allclose(ef.p4s_from_ptyphims([2, 0, np.pi / 2]), [2, 0, 2, 0], atol=1e-15)
    assert_allclose(ef.ms_from_ps([[5, 3], [3, 5]]), [4, -4])
    assert ef.flat_metric(3).tolist() == [1, -1, -1]
    assert ef.phis_from_p4s([1, 1, -1e-30, 0]) == 0
    assert ef.etas_from_pts_ys_ms(3, 1000, 4) == pytest.approx(1000 + np.log(5 / 3), abs=1e-9)


def test_padding_stays_zero_and_changes_nothing(momenta):
    p4s, jets = cartesian(momenta), hadronic(momenta)
    for function, given in [
        (lambda x: ef.ptyphims_from_p4s(x, "hardest"), p4s),
        (lambda x: ef.etas_from_p4s(x)[..., None], p4s),
        (lambda x: ef.etas_from_pts_ys_ms(x[..., :1], x[..., 1:2], x[..., 3:]), jets),
        (ef.p4s_from_ptyphims, jets),
        (ef.center_ptyphims, jets),
        (lambda x: ef.rotate_ptyphims(x, center="ptscheme"), jets),
        (lambda x: ef.reflect_ptyphims(x, center="escheme"), jets),
    ]:
        assert_allclose(function(padded(given)), padded(function(given)), atol=1e-12)
        assert_allclose(function(given[3]), function(given)[3], atol=1e-12)
    for scheme in ("escheme", "ptscheme"):
        assert not ef.sum_ptyphims(np.zeros((0, 4)), scheme).any()
        assert not ef.center_ptyphims(np.zeros((2, 4)), center=scheme).any()


def test_phi_is_moved_by_whole_turns_to_its_reference(momenta):
    reference = np.linspace(-20, 20, 20)
    phis = momenta.phi.copy()
    assert ef.phi_fix(phis, reference, copy=False) is phis
    assert np.abs(phis - reference[:, None]).max() <= np.pi
    assert_allclose(wrapped(phis), momenta.phi)
    assert ef.phi_fix(0.1, 1) == 0.1
    assert np.ptp(ef.phis_from_p4s(cartesian(momenta), "hardest"), axis=1).max() < 2


def test_sums_against_vector(momenta):
    jets = hadronic(momenta)
    total = ef.sum_ptyphims(jets)
    assert_allclose(ef.p4s_from_ptyphims(total), cartesian(momenta.sum(axis=1)))
    hardest = jets[np.arange(20), momenta.pt.argmax(axis=1), 2]
    assert np.abs(total[:, 2] - hardest).max() < 1

    offsets = wrapped(momenta.phi - hardest[:, None])
    y, phi = (np.average(x, axis=1, weights=momenta.pt) for x in (momenta.rapidity, offsets))
    expected = np.c_[momenta.pt.sum(axis=1), y, hardest + phi]
    assert_allclose(ef.sum_ptyphims(jets, "ptscheme"), expected)
    all_round = [[2, 0, 0.5], [1, 0, 3], [1, 0, 5]]
    assert_allclose(ef.sum_ptyphims(all_round, "ptscheme"), [4, 0, 2.25])


def test_centring_also_across_the_seam(momenta):
    jets, axis = hadronic(momenta), momenta.sum(axis=1, keepdims=True)
    expected = jets.copy()
    expected[..., 1] = momenta.rapidity - axis.rapidity
    expected[..., 2] = wrapped(momenta.phi - axis.phi)
    assert_allclose(ef.center_ptyphims(jets), expected)
    assert_allclose(ef.center_ptyphims(jets[0], [axis.rapidity[0, 0], axis.phi[0, 0]]), expected[0])
    assert np.array_equal(jets, hadronic(momenta))
    ef.center_ptyphims(jets[..., :3], center="ptscheme", copy=False)
    assert_allclose((jets[..., :1] * jets[..., 1:3]).sum(axis=1), 0, atol=1e-10)


def test_rotation_against_the_eigenvectors(momenta):
    for jet in ef.center_ptyphims(hadronic(momenta), center="ptscheme"):
        pt, position = jet[:, 0], jet[:, 1:3]
        turned = ef.rotate_ptyphims(jet)[:, 1:3]
        _, axes = np.linalg.eigh(position.T * pt @ position)
        assert_allclose(np.abs(turned), np.abs(position @ axes), atol=1e-12)
        assert pt[turned[:, 1] > 0].sum() > pt.sum() / 2


def test_turning_and_mirroring_equal_energyflows():
    jet = np.array([[5, 0.1, 1.2], [2, -0.2, 1.1], [1, 0.3, 1.0]])
    from_energyflow = [[-0.047, 1.2032], [0.2483, 1.0901], [-0.2556, 1.0123]]
    assert_allclose(ef.rotate_ptyphims(jet)[:, 1:], from_energyflow, atol=1e-4)
    for which, signs in {"x": [1, 1, -1], "y": [1, -1, 1], "both": [1, 1, 1]}.items():
        assert_allclose(ef.reflect_ptyphims(jet * [1, -1, -1], which), jet * signs)


def test_masses_and_charges_are_the_particle_data_groups():
    codes = np.array([[11, -13, 211, -321, 130, -2212], [22, -22, 0, -12, 411, 1000020040]])
    masses = [[0.000511, 0.105658, 0.13957, 0.49368, 0.49761, 0.93827], [0] * 4 + [1.8697, 3.728]]
    assert_allclose(ef.pids2ms(codes, error_on_unknown=True), masses, rtol=2e-4)
    charges = np.array([[-1, 1, 1, -1, 0, -1], [0, 0, 0, 0, 1, 2]])
    assert np.array_equal(ef.pids2chrgs(codes.astype(float), error_on_unknown=True), charges)
    assert np.array_equal(ef.ischrgd(codes, ignored_pids={13}), (charges != 0) & (codes != -13))
    assert (ef.pids2ms(211), ef.pids2ms(99), ef.pids2chrgs(-2)) == (0.13957, 0, -2 / 3)
    assert ef.ms_from_p4s(ef.p4s_from_ptyphipids([1, 2, 3, 2212])) == pytest.approx(0.938272)
    assert ef.sum_ptyphipids([[0, 0, 0, 211], [0, 0, 0, -211]])[3] == pytest.approx(2 * 0.13957)
    with pytest.raises(KeyError, match="unknown PDG code 99"):
        ef.p4s_from_ptyphipids([1, 0, 0, 99], error_on_unknown=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ef.ms_from_p4s(np.ones((4, 3))), "p4s must have 4 columns"),
        (lambda: ef.p4s_from_ptyphims([[[1, 0, 0]], []]), "ptyphims must be numbers"),
        (lambda: ef.phi_fix(np.ones((3, 2)), [1, 2]), r"phi_ref must .* shape \(3,\)"),
        (lambda: ef.phis_from_p4s(np.ones(4), "softest"), "unknown phi_ref"),
        (lambda: ef.center_ptyphims(np.ones((2, 3)), center="e"), "unknown center"),
        (lambda: ef.center_ptyphims(np.ones((2, 3)), np.ones((2, 2))), "axis must be"),
        (lambda: ef.center_ptyphims(np.ones((2, 3), int), copy=False), "copy=True"),
        (lambda: ef.reflect_ptyphims(np.ones((2, 3)), "z"), "unknown which"),
        (lambda: ef.etas_from_pts_ys_ms([1, 2], [1, 2, 3], 0), "pts, ys and ms"),
        (lambda: ef.pids2ms([0.1]), "was it remapped"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_energyflows_names_are_at_the_top_but_cost_nothing():
    for name in particle_utils.__all__:
        assert getattr(ef, name) is getattr(ef.utils, name) is getattr(particle_utils, name)
    script = """
import sys, hepnets as ef
assert not hasattr(ef, "EFPSet") and "archs" in dir(ef) and "numpy" not in sys.modules
assert ef.qg_jets is ef.datasets.qg_jets and ef.qg_nsubs.load and ef.utils.pixelate
assert not {"keras", "particle", "pooch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
