import numpy as np
import pytest

from hepnets import InputError
from hepnets.utils import center_jets


def some_jets():
    """Narrow jets far from the seam, with padding anywhere, and one empty jet."""
    random = np.random.default_rng(0)
    jets = random.uniform(0.1, 0.8, (30, 9, 4)) + np.array([1, -2, 2, 0])
    jets[random.random((30, 9)) < 0.3] = jets[7] = 0
    return jets


def centred_by_a_loop(jets):
    for jet in (jets := jets.copy()):
        if (real := jet[:, 0] > 0).any():
            jet[real, 1:3] -= np.average(jet[real, 1:3], weights=jet[real, 0], axis=0)
            jet[real, 0] /= jet[:, 0].sum()
    return jets


def masked(jets):
    return np.ma.masked_equal(jets, 0)


@pytest.mark.parametrize("stored", [np.array, np.asfortranarray, np.float32, np.ma.array, masked])
@pytest.mark.parametrize("rotation", [0, 2 * np.pi - 2.45])
def test_centring_agrees_with_a_loop_also_across_the_seam(stored, rotation, monkeypatch):
    monkeypatch.setattr("hepnets.utils.centring._SLOTS_IN_A_BLOCK", 40)
    jets = some_jets()
    jets[..., 2] = (jets[..., 2] + rotation * (jets[..., 0] > 0)) % (2 * np.pi)
    jets = stored(jets)
    for _ in range(2):
        center_jets(jets)
        np.testing.assert_allclose(jets, centred_by_a_loop(some_jets()), atol=2e-6)


def test_bad_input_is_named():
    jets = some_jets()
    for unchangeable in (jets.astype(int), jets.tolist(), jets[0], jets[..., :2]):
        with pytest.raises(InputError, match="in place"):
            center_jets(unchangeable)
    jets[12, 3] = [1, np.nan, 0, 0]
    with pytest.raises(InputError, match="jet 12, particle 3: NaN"):
        center_jets(jets)
