"""Jets as ragged arrays: the one form that every reader gives and every tagger takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hepnets.data.columns import joined_column
from hepnets.data.ragged import (
    descending_keys,
    located,
    offsets_after,
    offsets_of,
    padded,
    reduce_rows,
    runs,
    spread,
)
from hepnets.data.rows import Origins, Rows
from hepnets.errors import InputError, check_choice
from hepnets.jets.arrays import IDENTITIES, JetArrays, collection_of
from hepnets.jets.assembly import Flattener, typed
from hepnets.jets.events import arguments_by_jet, is_by_event
from hepnets.jets.faults import faults
from hepnets.jets.further_collections import flat_collections, real_slots
from hepnets.jets.labels import NO_CLASS, class_places, merged_classes

_PER_PARTICLE = (
    "pt_gev",
    "rapidity",
    "phi",
    "mass_gev",
    "pdg_id",
    "particle_type",
    "particle_features",
)
_PER_JET = ("jet_features", "spectators", "labels", "targets", "weights", "groups", "kept")
_JOINED = (*_PER_PARTICLE, "collection_features", *_PER_JET)
_OPTIONAL = ("mass_gev", "particle_features", "collection_features", "class_names", *_PER_JET)


@dataclass(frozen=True, eq=False, repr=False)
class Jets(JetArrays):
    """Jets and their particles, without padding.

    `read` and `from_arrays` validate the values, once. A jet may be empty.
    """

    @staticmethod
    def from_arrays(pt_gev: Any, rapidity: Any, phi: Any, pdg_id: Any = None, **more: Any) -> Jets:
        """Jets from arrays with one row a jet: zero-padded, masked, awkward or lists of arrays.

        `more` takes `mass_gev`, `particle_features`, `collection_features` (such as "SV.mass"),
        `jet_features`, `labels` (integers, names or one-hot), `class_names`, `targets`, `weights`,
        `groups` and `kept`. For EnergyFlow's arrays, write
        `Jets.from_arrays(*X.transpose(2, 0, 1), labels=y)`.

        Awkward arrays may instead be (events, jets, particles), as coffea holds them. The others
        then have one value a jet, (events, jets), or one an event, and an event is a group.
        """
        for name in more:
            check_choice("argument", name, _OPTIONAL)
        given = {"pt_gev": pt_gev, "rapidity": rapidity, "phi": phi, "pdg_id": pdg_id, **more}
        given, entries = arguments_by_jet("arrays", given) if is_by_event(pt_gev) else (given, None)
        jets = assemble("arrays", **given)
        if entries is not None and jets.groups is None:
            jets = jets.grouped_by(entries)
        if first := min(faults(jets), key=lambda fault: fault.rows[0], default=None):
            raise InputError(first.of_first_row(jets.origins))
        return jets

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The jets of all `parts`, in order. Classes are matched by name.

        Beside parts with groups, each jet of a part without them is a group of its own.
        """
        first = parts[0]
        if len(parts) == 1:
            return first
        for part in parts[1:]:
            check_same_content(first, part)
        names = merged_classes(list(dict.fromkeys(part.class_names for part in parts)))
        parts = [part if part.class_names == names else part.with_classes(names) for part in parts]
        if any(part.groups is not None for part in parts):
            parts = [p.grouped_by(p.origins.row) if p.groups is None else p for p in parts]
        return replace(
            first,
            offsets=offsets_of(np.concatenate([part.counts for part in parts])),
            origins=Origins.concatenate([part.origins for part in parts]),
            class_names=names,
            formulas=tuple(dict.fromkeys(one for part in parts for one in part.formulas)),
            collection_offsets={
                name: offsets_of(
                    np.concatenate([np.diff(p.collection_offsets[name]) for p in parts])
                )
                for name in first.collection_offsets
            },
            unstored=_joined_unstored(parts),
            **{name: _join([getattr(p, name) for p in parts]) for name in _JOINED},
        )

    @property
    def feature_names(self) -> tuple[str, ...]:
        """What these jets have beyond momenta that a model could take as input."""
        identity = [name for name in IDENTITIES if getattr(self, name) is not None]
        return (*identity, *self.particle_features, *self.collection_features, *self.jet_features)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return (
            f"<Jets: {len(self)} jets, {len(self.pt_gev)} particles, "
            f"features {list(self.feature_names)}, classes {list(self.class_names)}>"
        )

    def __getitem__(self, rows: Rows | int) -> Self:
        """The jets at a slice, integer indices or a boolean mask."""
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        counts, particles = located(self.offsets, rows)
        further = {name: located(own, rows) for name, own in self.collection_offsets.items()}
        return replace(
            self,
            collection_offsets={name: offsets_of(own) for name, (own, _) in further.items()},
            collection_features={
                name: column[further[collection_of(name)][1]]
                for name, column in self.collection_features.items()
            },
            offsets=offsets_of(counts),
            origins=self.origins[rows],
            **self._map(_PER_PARTICLE, lambda column: column[particles]),
            **self._map((*_PER_JET, "unstored"), lambda column: column[rows]),
        )

    def pad(
        self, columns: Sequence[np.ndarray], rows: Rows = slice(None), slots: int | None = None
    ) -> np.ndarray:
        """Per-particle `columns` of the jets at `rows`, zero-padded: (rows, slots, columns).

        `slots` is by default the largest multiplicity. No particle is ever cut.
        """
        counts, particles = located(self.offsets, rows)
        needed = int(counts.max(initial=0))
        slots = needed if slots is None else slots
        if needed > slots:
            raise InputError(f"a jet has {needed} particles, which do not fit {slots} slots")
        flat = np.empty((counts.sum(), len(columns)), np.float32)
        for index, column in enumerate(columns):
            flat[:, index] = column[particles]
        return padded(flat, counts, slots)

    def blocks(self, size: int = 2048) -> Iterator[Self]:
        """Consecutive views, at least one, that are small enough to work on in the cache."""
        for start in range(0, max(len(self), 1), size):
            yield self[start : start + size]

    def with_classes(self, names: Sequence[str]) -> Self:
        """The same jets, with labels that index `names`, such as a trained model's classes."""
        if self.labels is None:
            raise InputError(f"{self.origins.paths[0]}: has no class labels")
        labels = np.append(class_places(self.class_names, names), np.int32(NO_CLASS))[self.labels]
        if (is_lost := (labels == NO_CLASS) & (self.labels != NO_CLASS)).any():
            jet = int(is_lost.argmax())
            raise InputError(
                f"{self.origins.name(jet)}: the class {self.class_names[self.labels[jet]]!r} "
                f"is not one of {', '.join(names)}"
            )
        return replace(self, labels=labels, class_names=tuple(names))

    def grouped_by(self, entries: np.ndarray) -> Self:
        """The same jets, with a group for each run of equal `entries`, their places in a file.

        A group's number also holds its highest pT, so that other files do not repeat it.
        """
        events = np.append(np.flatnonzero(np.diff(entries, prepend=-1)), len(self))
        highest = reduce_rows(np.maximum, self.pt_gev, self.offsets[events], np.float32)
        keys = spread(highest.view(np.int32).astype(np.int64) << 32, events) + entries
        return replace(self, groups=~keys)  # negative, unlike event numbers

    def with_particles(self, keep: np.ndarray) -> Self:
        """The same jets with only the particles where `keep`, (particles,) bool, is true."""
        if keep.all():
            return self
        columns = self._map(_PER_PARTICLE, lambda column: column[keep])
        return replace(self, offsets=offsets_after(keep, self.offsets), **columns)

    def hardest(self, count: int) -> Self:
        """Each jet's `count` particles of highest pT, in their original order."""
        if count < 1:
            raise InputError(f"max_particles must be at least 1, not {count}")
        crowded = np.flatnonzero(self.counts > count)
        counts = self.counts[crowded]
        particles = runs(self.offsets[crowded], counts)
        offsets = offsets_of(counts)
        keys = descending_keys(self.pt_gev[particles], offsets)
        rank = np.arange(len(particles)) - spread(offsets[:-1], offsets)
        keep = np.ones(len(self.pt_gev), bool)
        keep[particles[np.argsort(keys, kind="stable")[rank >= count]]] = False
        return replace(
            self.with_particles(keep), max_particles=min(count, self.max_particles or count)
        )

    def cut_like_training(self, max_particles: int | None) -> Self:
        """`hardest`, as a model's training jets were, unless these have had a cut of their own."""
        return self.hardest(max_particles) if max_particles and not self.max_particles else self

    def _map(self, names: Sequence[str], change: Callable[[np.ndarray], Any]) -> dict[str, Any]:
        def changed(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: change(column) for name, column in value.items()}
            return None if value is None else change(value)

        return {name: changed(getattr(self, name)) for name in names}


def assemble(
    source: str, pt_gev: Any, rapidity: Any, phi: Any, pdg_id: Any = None, **more: Any
) -> Jets:
    """`from_flat` for per-particle arrays that have one row a jet. A masked pT is padding."""
    flat = Flattener.like(source, "pt", [pt_gev])
    mass_gev, features = more.pop("mass_gev", None), more.pop("particle_features", None)
    further = more.pop("collection_features", None) or {}
    return from_flat(
        source,
        flat.particles,
        pt_gev=flat("pt", pt_gev),
        rapidity=flat("rapidity", rapidity),
        phi=flat("phi", phi),
        pdg_id=None if pdg_id is None else flat("pdg_id", pdg_id),
        mass_gev=None if mass_gev is None else flat("mass", mass_gev),
        particle_features={name: flat(name, array) for name, array in (features or {}).items()},
        **flat_collections(source, further, real_slots(source, further)),
        **more,
    )


def from_flat(source: str, counts: np.ndarray, **arrays: Any) -> Jets:
    """Jets in their fixed types, without particles of zero pT. Bad values are left to `faults`."""
    jets = typed(Jets(offsets_of(counts), Origins.of_file(source, len(counts)), **arrays))
    return jets.with_particles(jets.pt_gev != 0)


def _join(values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return {name: joined_column(name, [value[name] for value in values]) for name in values[0]}
    return None if any(value is None for value in values) else np.concatenate(values)


def _joined_unstored(parts: Sequence[Jets]) -> np.ndarray | None:
    if all(part.unstored is None for part in parts):
        return None
    return np.concatenate(
        [np.zeros(len(p), bool) if p.unstored is None else p.unstored for p in parts]
    )


def _content(jets: Jets) -> list[str]:
    optional = {"labels": jets.labels, "weights": jets.weights}
    present = [name for name, column in optional.items() if column is not None]
    return [*jets.feature_names, *jets.spectators, *jets.targets, *jets.kept, *present]


def check_same_content(first: Jets, second: Jets) -> None:
    """Raises unless both have the same features, truth, weights and kept columns."""
    if _content(first) == _content(second):
        return
    for one, other in ((first, second), (second, first)):
        if missing := [name for name in _content(other) if name not in _content(one)]:
            hint = " (--weight none reads no weights)" * ("weights" in missing)
            raise InputError(
                f"{one.origins.paths[0]}: lacks {', '.join(missing)}, which "
                f"{other.origins.paths[0]} has; files read together must match{hint}"
            )
