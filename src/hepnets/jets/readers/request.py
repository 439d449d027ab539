"""The user's reading options, and what they make of one file."""

from collections.abc import Iterator, Sequence
from collections.abc import Mapping as AnyMapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from hepnets.errors import InputError
from hepnets.files import Json, PathLike, Paths
from hepnets.jets.readers.columns import has_column, open_store
from hepnets.jets.readers.layouts import Layout, event_column, recognise
from hepnets.jets.readers.mapping import TYPE_FLAGS, Mapping, load_mapping, names_of, parse_mapping
from hepnets.jets.readers.stores import Store


class UnknownLayout(InputError):
    """The file opens, but nothing says which of its columns are the particles."""


@dataclass(frozen=True)
class Request:
    """The options of `read`."""

    labelled: bool | None = None
    classes: AnyMapping[str, Paths] | None = None
    mapping: PathLike | Json | None = None
    label: str | Sequence[str] | None = None
    target: str | Sequence[str] | None = None
    weight: str | None = None
    split_by: str | None = None
    keep: str | Sequence[str] = ()
    features: Sequence[str] | None = None
    collection: str | None = None
    max_particles: int | None = None

    def __post_init__(self) -> None:
        if self.classes and (self.label or self.target):
            raise InputError("with one class a file, no label or target column is read")
        if self.label and self.target:
            raise InputError("give a label to classify or a target to regress, not both")

    @contextmanager
    def open(self, path: PathLike) -> Iterator[Layout]:
        """The open file, with a mapping that names just the columns to read."""
        mapping = None
        if (given := self.mapping) is not None:
            mapping = parse_mapping(given if isinstance(given, dict) else load_mapping(given))
        with open_store(path) as store:
            known = recognise(store, self.collection)
            if known and not (mapping and _fits(mapping, store)):
                yield self._applied(known)
                return
            if mapping is None:
                raise UnknownLayout(
                    f"{path}: this {store.format} file is in no known jet layout; "
                    "`hepnets inspect` lists its columns and prints a mapping to start from"
                )
            if mapping.tree in (None, store.tree):
                yield self._applied(_mapped(known.store if known else store, mapping, bool(known)))
                return
        with open_store(path, mapping.tree) as store:
            yield self._applied(_mapped(store, mapping, recognised=False))

    def _applied(self, layout: Layout) -> Layout:
        mapping = layout.mapping
        mapping = replace(
            mapping, weight=self.weight or mapping.weight, event=self.split_by or mapping.event
        )
        if self.target:
            mapping = replace(mapping, label=(), target=names_of("target", self.target))
        if self.label and (label := names_of("label", self.label)) != mapping.label:
            mapping = replace(mapping, label=label, class_names=(), target=())
            layout = replace(layout, binary_names=())
        if self.classes:
            mapping = replace(mapping, label=(), target=())
        if self.labelled is False:
            event = mapping.event if has_column(layout.store, mapping.event or "") else None
            mapping = replace(mapping, label=(), target=(), weight=None, event=event)
        if self.features is not None:
            mapping = _with_features(layout.store, mapping, names_of("features", self.features))
        return replace(layout, mapping=mapping)


def _fits(mapping: Mapping, store: Store) -> bool:
    """Whether the mapping is meant for this file, and not for others read along with it."""
    if mapping.tree in store.other_trees:
        return True
    return any(has_column(store, column) for column in mapping.particles.values())


def _mapped(store: Store, mapping: Mapping, recognised: bool) -> Layout:
    if mapping.tree is None and store.other_trees and not recognised:
        trees = ", ".join([str(store.tree), *store.other_trees])
        raise InputError(f"{store.path}: has the trees {trees}; set `tree` in the mapping")
    return Layout(
        "your mapping", store, replace(mapping, event=mapping.event or event_column(store))
    )


def _with_features(store: Store, mapping: Mapping, wanted: Sequence[str]) -> Mapping:
    roles = mapping.particles
    present = [*mapping.particle_features, *mapping.jet_features]
    present += ["pdg_id"] * ("pdg_id" in roles)
    present += ["particle_type"] * ("pdg_id" in roles or "charge" in roles)
    if missing := [name for name in wanted if name not in present]:
        raise InputError(
            f"{store.path}: lacks the feature {', '.join(missing)}; "
            f"it has {', '.join(present) or 'only momenta'}"
        )
    unused = () if {"pdg_id", "particle_type"} & set(wanted) else ("pdg_id", *TYPE_FLAGS)
    return replace(
        mapping,
        particles={role: column for role, column in roles.items() if role not in unused},
        particle_features={n: c for n, c in mapping.particle_features.items() if n in wanted},
        jet_features={n: c for n, c in mapping.jet_features.items() if n in wanted},
    )
