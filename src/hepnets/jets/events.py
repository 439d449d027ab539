"""Arrays with one row an event, as files and coffea hold them, turned to one row a jet."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hepnets.errors import InputError


def is_by_event(momenta: Any) -> bool:
    """Whether each row is an event, with a list of jets that each have a list of particles."""
    return hasattr(momenta, "layout") and momenta.ndim == 3


def unnested(lists: Any) -> tuple[np.ndarray, Any]:
    """The length of each list, which is 0 for a null, and all their entries end to end."""
    import awkward as ak

    if isinstance(layout := getattr(lists, "layout", None), ak.contents.ListOffsetArray):
        offsets = np.asarray(layout.offsets.data, np.int64)  # awkward's calls take a millisecond
        return np.diff(offsets), ak.Array(layout.content[offsets[0] : offsets[-1]])
    return np.ma.filled(ak.to_numpy(ak.num(lists)), 0), ak.flatten(lists)


def one_row_a_jet(
    source: str, events: Mapping[str, Any], of_jets: str
) -> tuple[dict[str, Any], np.ndarray]:
    """The arrays by jet, and the row that each jet came from. `of_jets` names one with the jets."""
    import awkward as ak

    jets_in_event = unnested(events[of_jets])[0]
    entries = np.repeat(np.arange(len(jets_in_event)), jets_in_event)
    jets = {}
    for name, array in events.items():
        if array.ndim == 1 and len(array) == len(jets_in_event):
            jets[name] = array[entries]
        elif array.ndim > 1 and np.array_equal((lists := unnested(array))[0], jets_in_event):
            jets[name] = lists[1]
        else:
            raise InputError(f"{source}: {name} has neither one value an event nor one a jet")
    if (is_padding := ak.to_numpy(ak.is_none(jets[of_jets]))).any():
        return {name: array[~is_padding] for name, array in jets.items()}, entries[~is_padding]
    return jets, entries


def arguments_by_jet(source: str, given: dict[str, Any]) -> tuple[dict[str, Any], np.ndarray]:
    """`one_row_a_jet` for the arguments of `Jets.from_arrays`, of which some are dicts."""
    import awkward as ak

    jets = {"the jets": ak.materialize(given["pt_gev"])}

    def by_jet(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: by_jet(key, array) for key, array in value.items()}
        if value is None or name == "class_names":
            return value
        array = value if isinstance(value, np.ndarray) else ak.materialize(ak.Array(value))
        flat = one_row_a_jet(source, jets | {name: array}, "the jets")[0][name]
        return ak.to_numpy(flat) if flat.ndim == 1 else flat

    entries = one_row_a_jet(source, jets, "the jets")[1]
    return {name: by_jet(name, value) for name, value in given.items()}, entries
