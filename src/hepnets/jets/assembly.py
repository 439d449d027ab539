"""From arrays in whatever form a user or a file has them to those of `Jets`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, Self, TypeVar

import numpy as np

from hepnets.data.padding import RealSlots
from hepnets.data.ragged import offsets_after, offsets_of
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.jets.arrays import IDENTITIES, MOMENTA, JetArrays
from hepnets.jets.labels import encode_labels
from hepnets.jets.particles import types_from_pdg_ids

SomeJets = TypeVar("SomeJets", bound=JetArrays)

BAD_PDG_ID = 2**31 - 1  # stands for a code that is not a whole number


@dataclass(frozen=True)
class Flattener:
    """Takes the real particles out of every array laid out like the one it was made from."""

    source: str
    counts: np.ndarray
    real: RealSlots | None  # if the arrays are padded
    first_row: int
    member: str  # what errors call the things in a jet
    not_null: np.ndarray | None = None  # if lists are padded with nulls

    @classmethod
    def like(
        cls,
        source: str,
        name: str,
        momenta: Sequence[Any],
        first_row: int = 0,
        member: str = "particle",
    ) -> Self:
        """`momenta` begins with the pT, or with what is zero wherever that is.

        Padding is where pT is zero, or where all of `momenta` are null.
        """
        pt = momenta[0]
        if not is_padded(pt):
            counts, values = counts_and_values(source, name, pt, member)
            if not np.ma.is_masked(values):
                return cls(source, counts, None, first_row, member)
            flat = [counts_and_values(source, name, array, member)[1] for array in momenta]
            return cls(source, counts, None, first_row, member, ~_all_null(flat))
        if pt.ndim != 2:
            raise InputError(f"{source}: {name} must have a row of {member}s for each jet")
        is_real = pt if pt.dtype == bool else pt != 0
        if np.ma.is_masked(is_real):
            is_real = np.ma.filled(is_real, True) & ~_all_null(momenta)
        real = RealSlots(np.asarray(is_real))
        return cls(source, np.diff(real.offsets), real, first_row, member)

    @property
    def particles(self) -> np.ndarray:
        """The number in each jet."""
        if self.not_null is None:
            return self.counts
        return np.diff(offsets_after(self.not_null, offsets_of(self.counts)))

    def __call__(self, name: str, array: Any) -> np.ndarray:
        """A null that is no padding becomes NaN."""
        where, flat = self.source, None
        if self.real is None:
            counts, values = counts_and_values(self.source, name, array, self.member)
            if np.array_equal(counts, self.counts):
                flat = values if self.not_null is None else values[self.not_null]
            elif len(counts) == len(self.counts):
                where += f", row {self.first_row + np.argmax(counts != self.counts)}"
        elif np.shape(array) == self.real.shape:
            flat = self.real.take(filled(np.asanyarray(array)))
        if flat is None or flat.dtype.kind not in "biuf":
            raise InputError(f"{where}: {name} does not have one number for each {self.member}")
        return filled(flat)


def is_padded(array: Any) -> bool:
    """Whether all rows are equally long. Awkward arrays and lists of arrays are ragged."""
    return isinstance(array, np.ndarray) and array.dtype != object


def _all_null(arrays: Sequence[Any]) -> np.ndarray:
    alike = [array for array in arrays if np.shape(array) == np.shape(arrays[0])]
    return np.logical_and.reduce([np.ma.getmaskarray(array) for array in alike])


def typed(jets: SomeJets) -> SomeJets:
    """Jets that hold their arrays as they came, with each checked and in its fixed type."""
    source, count = jets.origins.paths[0], len(jets.counts)

    def per_jet(name: str, values: Any, dtype: type | None = None) -> np.ndarray:
        column = np.asanyarray(values)
        if column.shape not in ((count,), (count, 1)):
            raise InputError(
                f"{source}: {name} must have one value for each of {count} jets, "
                f"but has the shape {column.shape}"
            )
        if dtype and column.dtype.kind not in "biuf":
            raise InputError(f"{source}: {name} must hold numbers, not {column.dtype}")
        with np.errstate(over="ignore"):
            return (filled(column).astype(dtype, copy=False) if dtype else column).reshape(-1)

    def each(arrays: Columns | None, dtype: type | None = None) -> Columns:
        return {name: per_jet(name, values, dtype) for name, values in (arrays or {}).items()}

    features = jets.particle_features or {}
    for name in {*MOMENTA, *IDENTITIES}.intersection(features):
        raise InputError(
            f"{source}: a further feature cannot be called {name!r}, which is the particles' own; "
            "give it another name"
        )
    for name in set(jets.targets or ()).intersection(jets.jet_features or ()):
        raise InputError(f"{source}: {name} is both a target and a feature")
    for name, offsets in jets.collection_offsets.items():
        if len(offsets) != count + 1:
            raise InputError(f"{source}: {name} must have a row for each of {count} jets")
    labels, weights, groups = jets.labels, jets.weights, jets.groups
    names: tuple[str, ...] = ()
    if labels is not None:
        codes, names = encode_labels(source, filled(np.asanyarray(labels)), jets.class_names)
        labels = per_jet("the label", codes)
    pdg_id, types = None if jets.pdg_id is None else _whole_codes(jets.pdg_id), jets.particle_type
    return replace(
        jets,
        pt_gev=_single(jets.pt_gev),
        rapidity=_single(jets.rapidity),
        phi=_single(jets.phi),
        mass_gev=None if jets.mass_gev is None else _single(jets.mass_gev),
        pdg_id=pdg_id,
        particle_type=types_from_pdg_ids(pdg_id) if types is None and pdg_id is not None else types,
        particle_features={name: _single(values) for name, values in features.items()},
        collection_features={n: _single(v) for n, v in jets.collection_features.items()},
        jet_features=each(jets.jet_features, np.float32),
        spectators=each(jets.spectators, np.float32),
        labels=labels,
        class_names=names,
        targets=each(jets.targets, np.float64),
        weights=None if weights is None else per_jet("the weight", weights, np.float64),
        groups=None if groups is None else _group_keys(per_jet("the event number", groups)),
        kept=each(jets.kept),
    )


def filled(values: np.ndarray, missing: float = np.nan) -> np.ndarray:
    """Without nulls: text becomes empty, and numbers `missing`, in a type that holds it."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    if values.dtype.kind not in "biuf":
        return np.ma.filled(values.astype(str), "")
    dtype = np.int64 if values.dtype.kind == "u" else values.dtype
    return np.ma.filled(values.astype(np.result_type(dtype, missing)), missing)


def _whole_codes(pdg_id: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        codes = pdg_id.astype(np.int32)
    codes[codes != pdg_id] = BAD_PDG_ID
    return codes


def _single(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, np.float32)


def _group_keys(column: np.ndarray) -> np.ndarray:
    """Integers that are equal where the values are, in this file or any other."""
    column = filled(column, -1)  # as floats, long event numbers would change
    if column.dtype.kind in "biu":
        return column.astype(np.int64)
    if column.dtype.kind == "f":
        whole = (column == np.floor(column)) & (np.abs(column) < 2.0**63)
        as_integers = np.where(whole, column, 0).astype(np.int64)
        return np.where(whole, as_integers, column.astype(np.float64).view(np.int64))
    texts, which = np.unique(column.astype(str), return_inverse=True)
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<i8")[which]


def counts_and_values(
    source: str, name: str, array: Any, member: str = "particle"
) -> tuple[np.ndarray, np.ndarray]:
    """The counts and flat values of an awkward array or a list of arrays. None is masked."""
    if not hasattr(array, "layout"):
        rows = [np.asarray(row) for row in array]
        if all(row.ndim == 1 for row in rows):
            counts = np.array([len(row) for row in rows], np.int64)
            return counts, np.concatenate(rows) if rows else np.zeros(0)
    elif plain := _plain_lists(array.layout):
        return plain
    elif array.ndim == 2:
        import awkward as ak  # whoever passes such an array has paid for this import

        counts, flat = ak.to_numpy(ak.num(array)), ak.to_numpy(ak.flatten(array))
        return np.ma.filled(counts, 0), flat
    raise InputError(f"{source}: {name} must have a row of {member}s for each jet")


def _plain_lists(layout: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """The usual awkward array, taken apart without the millisecond of awkward's general calls."""
    import awkward as ak

    def unwrapped(node: Any) -> Any:
        return node.content if isinstance(node, ak.contents.UnmaskedArray) else node

    if isinstance(lists := unwrapped(layout), ak.contents.ListOffsetArray):
        values, offsets = unwrapped(lists.content), lists.offsets.data
        if isinstance(values, ak.contents.NumpyArray) and layout.purelist_depth == 2:
            return np.diff(offsets).astype(np.int64), values.data[offsets[0] : offsets[-1]]
    return None
