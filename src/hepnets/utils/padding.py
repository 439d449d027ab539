"""The real particles of zero-padded arrays, (jets, slots)."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from hepnets.utils.ragged import spread


class RealSlots:
    """The slots where `real` is true, to be taken from any array of that shape."""

    def __init__(self, real: np.ndarray) -> None:
        self.shape = jets, slots = real.shape
        self._real, self._places = real, np.flatnonzero(real)
        self.offsets = np.searchsorted(self._places, np.arange(jets + 1) * slots)
        self._by_steps: dict[tuple[int, ...], np.ndarray] = {}

    def take(self, array: np.ndarray) -> np.ndarray:
        """`array[real]`, a few times sooner: one index into memory serves all the columns."""
        if not self._is_in_steps(array):
            return array[self._real]
        memory, places = self._locate(array)
        return memory.take(places)

    def put(self, array: np.ndarray, values: np.ndarray) -> None:
        """`array[real] = values`."""
        memory, places = self._locate(array) if self._is_in_steps(array) else (array, self._real)
        memory[places] = values

    def _is_in_steps(self, array: np.ndarray) -> bool:
        """Whether all values lie a whole number of items after the first."""
        whole = all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides)
        return whole and array.size > 0 and array.flags.aligned and array.dtype.kind in "biuf"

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
