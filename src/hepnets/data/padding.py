"""The real particles of zero-padded arrays, (jets, slots)."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from hepnets.data.ragged import spread
from hepnets.errors import InputError


class RealSlots:
    """The slots where `real` is true, to be taken from any array of that shape."""

    def __init__(self, real: np.ndarray) -> None:
        self.shape = jets, slots = real.shape
        self._real, self._places = real, np.flatnonzero(real)
        self.offsets = np.searchsorted(self._places, np.arange(jets + 1) * slots)
        self._by_steps: dict[tuple[int, ...], np.ndarray] = {}

    def take(self, array: np.ndarray) -> np.ndarray:
        """`array[real]`, a few times sooner: one index into memory serves all the columns."""
        in_steps = all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides)
        if not (in_steps and array.size and array.flags.aligned and array.dtype.kind in "biuf"):
            return array[self._real]
        memory, places = self._locate(array)
        return memory.take(places)

    def _locate(self, array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The memory from the array's first value to its last, and the real slots in it."""
        jets, slots = self.shape
        steps = jet_step, slot_step = tuple(stride // array.itemsize for stride in array.strides)
        if steps not in self._by_steps:
            places = self._places * slot_step
            if gap := jet_step - slots * slot_step:
                places += spread(np.arange(jets) * gap, self.offsets)
            self._by_steps[steps] = places
        length = (jets - 1) * jet_step + (slots - 1) * slot_step + 1
        return as_strided(array, (length,), (array.itemsize,)), self._by_steps[steps]


def real_particles(jets: np.ndarray, first_jet: int) -> tuple[np.ndarray, np.ndarray]:
    """Of (jets, slots, columns) that begin with pT, y and φ, the particles without padding.

    Gives their places among all slots, and their columns as rows in double precision.
    """
    places = (jets[..., 0] != 0).ravel().nonzero()[0]
    real = jets.reshape(-1, jets.shape[2]).take(places, axis=0).T.astype(np.float64, order="C")
    check_momenta(real, places, jets.shape[1], first_jet)
    return places, real


def check_momenta(real: np.ndarray, places: np.ndarray, slots: int, first_jet: int) -> None:
    """`real` has rows of pT, y and φ, for the particles at these places among all slots."""
    if len(places) and not (np.isfinite(real[:3]).all() and real[0].min() > 0):
        bad = ~np.isfinite(real[:3]).all(axis=0) | (real[0] < 0)
        jet, slot = divmod(int(places[bad.argmax()]), slots)
        raise InputError(f"jet {first_jet + jet}, particle {slot}: NaN, infinity or negative pT")
