import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid, solve_ivp

from hepnets.muons.simulator import transport
from hepnets.muons.simulator.field import field_tesla
from hepnets.muons.simulator.transport import Absorber, crossings


@pytest.fixture(autouse=True)
def point_source(monkeypatch):
    monkeypatch.setattr(transport, "_VERTEX_SPREAD_M", 0.0)


def cross(q_over_pt, eta, z_m, absorbers, muons=1):
    gun = (np.full(muons, value, np.float32) for value in (q_over_pt, 0, eta))
    (crossing,) = crossings(*gun, [z_m], np.random.default_rng(0), absorbers)
    return crossing


@pytest.mark.parametrize("z_m", [1.0, 5.5, 7.6, 8.8])
def test_the_field_has_no_divergence(z_m):
    r, h = np.linspace(0.5, 6, 30), 1e-5
    radial = ((r + h) * field_tesla(r + h, z_m)[0] - (r - h) * field_tesla(r - h, z_m)[0]) / r
    axial = field_tesla(r, z_m + h)[1] - field_tesla(r, z_m - h)[1]
    np.testing.assert_allclose((radial + axial) / (2 * h), 0, atol=1e-6)


def test_the_flux_is_that_of_the_cms_map(reference):
    with np.load(reference / "emtf" / "cms_field_rz.npz") as cms:
        r, planes, bz = cms["r_m"], cms["z_m"], cms["Bz_T"]
    errors = []
    for plane in np.flatnonzero((planes > 2) & (planes < 9)):
        z = planes[plane]
        ours, theirs = (
            cumulative_trapezoid(field * r, r, initial=0)
            for field in (field_tesla(r.clip(min=1e-6), z)[1], bz[:, plane])
        )
        endcap = (r > z / np.sinh(2.4)) & (r < z / np.sinh(1.2))
        errors += list(ours[endcap] / theirs[endcap] - 1)
    assert np.sqrt(np.mean(np.square(errors))) < 0.04


@pytest.mark.parametrize(("q_over_pt", "eta"), [(0.3, 1.3), (-0.1, 1.8), (0.02, -2.3)])
def test_steps_agree_with_an_adaptive_integrator(q_over_pt, eta):
    curvature = 0.299792 * q_over_pt / np.cosh(eta)

    def lorentz(z, state):
        (x, y), direction = state[:2], state[2:]
        r = max(np.hypot(x, y), 1e-6)
        br, bz = field_tesla(np.array(r), z)
        turn = curvature * np.cross(direction, [br * x / r, br * y / r, bz])
        return np.r_[direction[:2], turn] / direction[2]

    start = [0, 0, 1 / np.cosh(eta), 0, np.tanh(abs(eta))]
    x, y = solve_ivp(lorentz, (0, 10.3), start, rtol=1e-7, atol=1e-9).y[:2, -1]
    crossing = cross(q_over_pt, eta, 10.3, ())
    assert crossing.r_m[0] == pytest.approx(np.hypot(x, y), rel=3e-3)
    assert crossing.phi_degrees[0] == pytest.approx(np.degrees(np.arctan2(y, x)), rel=3e-3)
    assert crossing.phi_degrees[0] * q_over_pt < 0


def test_scattering_follows_highland():
    """A slab of a hundred radiation lengths, then a lever arm of 1.75 m."""
    eta, momentum = 2.0, 200.0
    slab = Absorber(1.0, 1.5, 0.0, 0.5 / np.tanh(eta) / 100)
    crossing = cross(np.cosh(eta) / momentum, eta, 3.0, [slab], muons=20_000)
    angle = 0.0136 / momentum * 10 * (1 + 0.038 * np.log(100))
    sideways_m = np.radians(crossing.phi_degrees) * crossing.r_m
    assert sideways_m.std() == pytest.approx(angle * 1.75 / np.tanh(eta), rel=0.03)


@pytest.mark.parametrize(("momentum", "arrives"), [(9.9, False), (12.0, True)])
def test_a_muon_stops_when_its_energy_is_spent(momentum, arrives):
    ten_gev = Absorber(1.0, 2.0, 10 * np.tanh(2.0), np.inf)
    assert cross(np.cosh(2.0) / momentum, 2.0, 3.0, [ten_gev]).arrived[0] == arrives
