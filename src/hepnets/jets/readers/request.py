"""The options of `read`, and how they choose the columns to read from each file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from hepnets.core.files import Json, PathLike, Paths
from hepnets.errors import InputError
from hepnets.jets.arrays import (
    COLLECTION_FEATURES,
    IDENTITIES,
    JET_FEATURES,
    MASS,
    PARTICLE_FEATURES,
    SPECTATOR,
    collection_of,
)
from hepnets.jets.faults import is_needed
from hepnets.jets.jets import Jets
from hepnets.jets.labels import distinct_in_any_case
from hepnets.jets.particles import TYPE_FLAGS
from hepnets.jets.readers.column_map import ColumnMap
from hepnets.jets.readers.guessing import event_column, weight_column
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.mapping import load_mapping, names_of, parse_mapping
from hepnets.jets.readers.opening import layout_in, open_tables
from hepnets.jets.readers.selection import Select, Selection, overlaid
from hepnets.utils.particle_properties import pids2ms


@dataclass(frozen=True)
class Request:
    """The options of `read`, followed by those that only the workflows set."""

    labelled: bool | None = None
    classes: Mapping[str, Paths] | None = None
    mapping: PathLike | Json | None = None
    tree: str | None = None
    label: str | Sequence[str] | None = None
    target: str | Sequence[str] | None = None
    weight: str | None = None
    split_by: str | None = None
    select: Select | None = None
    cross_sections: Mapping[str, float] | None = None
    spectators: str | Sequence[str] = ()
    keep: str | Sequence[str] = ()
    features: Sequence[str] | None = None
    collection: str | None = None
    max_particles: int | None = None
    bad_rows: str = "error"

    inherited: Collection[str] = ()  # the options that come from a run, not from the user
    run_select: Select | None = None  # the cuts of a run, which `select` overlays
    needs: Collection[str] | None = None  # what a model takes; no other features are checked
    whole: bool = False  # whether to read the features that it does not take

    def __post_init__(self) -> None:
        if self.classes and self.label:
            raise InputError("with one class a file, no label column is read")
        distinct_in_any_case("--class", self.classes or ())

    @property
    def selection(self) -> Selection:
        """Without truth no jet has a class, so only the common cuts apply."""
        selection = Selection.parse(overlaid(self.run_select, self.select or ()))
        return selection.for_classes(()) if self.labelled is False else selection

    @property
    def spectator_names(self) -> list[str]:
        needed = [n.removeprefix(SPECTATOR) for n in self.needs or () if n.startswith(SPECTATOR)]
        is_predicting = self.labelled is False and self.needs is not None
        named = () if is_predicting else names_of("spectators", self.spectators)
        return list(dict.fromkeys([*named, *sorted(needed)]))

    @contextmanager
    def open(self, path: PathLike) -> Iterator[JetLayout | None]:
        """The open file, with a mapping of just the columns to read. None if it is empty."""
        with open_tables(path) as tables:
            mapping, tree = self._mapping, self.tree
            if "tree" in self.inherited and tree not in tables:
                tree = None
            if mapping and tree:
                mapping = replace(mapping, tree=None)
            tree = tree or (mapping.tree if mapping else None)
            layout = layout_in(str(path), tables, mapping, tree, self.collection)
            yield layout and self._with_options(layout)

    def refuse_unused_options(self, files: Sequence[str]) -> None:
        """Raise if the user's mapping, tree or collection applies to none of the files."""
        options = ("mapping", "tree", "collection")
        unused = [name for name in options if getattr(self, name) and name not in self.inherited]
        example = None
        for file in files if unused else ():
            with self.open(file) as layout:
                if layout:
                    example = f"{file} is read as {layout.name} ({layout.store.format})"
                    uses = (layout.given, layout.store.tree, layout.collection)
                    unused = [name for name in unused if not uses[options.index(name)]]
            if not unused:
                return
        if example and self._mapping and unused[0] == "mapping":
            columns = ", ".join(self._mapping.particles.values())
            raise InputError(f"the mapping fits none of the files, which lack {columns}; {example}")
        if example:
            given = f"--{unused[0]} {getattr(self, unused[0])}"
            raise InputError(f"{given} suits none of the files; {example}")

    def with_wanted_identity(self, jets: Jets) -> Jets:
        """The jets with masses from their PDG codes if need be, and with no unwanted identity."""
        if jets.mass_gev is None and jets.pdg_id is not None and MASS in (self.needs or ()):
            jets = replace(jets, mass_gev=pids2ms(jets.pdg_id).astype(np.float32))
            if not (self._wants("particle_type") or self._wants("pdg_id")):
                jets = replace(jets, particle_type=None)
        if "pdg_id" in (self.features or ()):
            return replace(jets, identity="pdg_id")
        return jets if self._wants("pdg_id") else replace(jets, pdg_id=None)

    def _wants(self, feature: str) -> bool:
        is_taken = self.needs is None or self.whole or feature in self.needs
        return is_taken and (self.features is None or feature in self.features)

    @cached_property
    def _mapping(self) -> ColumnMap | None:
        if (given := self.mapping) is None:
            return None
        return parse_mapping(given if isinstance(given, dict) else load_mapping(given))

    def _with_options(self, layout: JetLayout) -> JetLayout:
        layout = self._with_truth(layout)
        store, mapping = layout.store, layout.mapping
        weight = None if self.labelled is False else self._weight(layout)
        event = self.split_by or mapping.event or event_column(store, mapping.first_momentum)
        if self.labelled is False and not store.has(event or ""):
            event = None
        mapping = replace(mapping, weight=_unless_none(weight), event=_unless_none(event))
        if self.features is not None:
            _check_features(store.path, mapping, features := names_of("features", self.features))
            whole = [n for n in mapping.collection_features if collection_of(n) in features]
            mapping = self._with_only([*features, *whole], mapping)
        if self.needs is not None and not self.whole:
            mapping = self._with_only(self.needs, mapping)
        _refuse_leaks(store.path, mapping)
        return replace(layout, mapping=mapping)

    def _with_only(self, wanted: Collection[str], mapping: ColumnMap) -> ColumnMap:
        """The mapping without the columns that neither these features nor the masses need."""

        def only(features: dict[str, str], kind: str) -> dict[str, str]:
            return {name: c for name, c in features.items() if is_needed(name, kind, wanted)}

        unused = {"pdg_id", *TYPE_FLAGS} if set(IDENTITIES).isdisjoint(wanted) else set()
        if MASS in (self.needs or ()) and mapping.particles.keys().isdisjoint(("mass", "energy")):
            unused.discard("pdg_id")
        return replace(
            mapping,
            particles={role: c for role, c in mapping.particles.items() if role not in unused},
            particle_features=only(mapping.particle_features, PARTICLE_FEATURES),
            collection_features=only(mapping.collection_features, COLLECTION_FEATURES),
            jet_features=only(mapping.jet_features, JET_FEATURES),
        )

    def _weight(self, layout: JetLayout) -> str | None:
        named, store, mapping = self.weight, layout.store, layout.mapping
        given = layout.given
        if named and given and "mapping" not in self.inherited and "weight" in self.inherited:
            # A new mapping's weight column wins over the run's, which its files may lack.
            is_there = not _unless_none(named) or store.has(named)
            named = given.weight or (named if is_there else None)
        return (
            named or mapping.weight or weight_column(store, mapping, not (given and given.is_whole))
        )

    def _with_truth(self, layout: JetLayout) -> JetLayout:
        mapping = layout.mapping
        if self.labelled is False:
            return replace(layout, mapping=replace(mapping, label=(), target=()))
        label, target = (names_of(name, getattr(self, name) or ()) for name in ("label", "target"))
        # An option takes the place of all the mapping's truth, unless that has both kinds.
        if (label or target or self.classes) and not (mapping.label and mapping.target):
            mapping = replace(mapping, label=mapping.label if label else (), target=())
        mapping = replace(mapping, target=target or mapping.target)
        if self.classes or not label or label == mapping.label:
            return replace(layout, mapping=replace(mapping, label=()) if self.classes else mapping)
        # A known layout's class names belong to its own label column. A mapping's may too.
        names = layout.given.class_names if layout.given else ()
        if names and mapping.label and "mapping" not in self.inherited:
            raise InputError(
                f"the mapping's class_names are for its label {', '.join(mapping.label)}, and "
                f"would be lost to --label {', '.join(label)}; change the label in the mapping"
            )
        mapping = replace(mapping, label=label, class_names=names)
        return replace(layout, mapping=mapping, binary_names=())


def _unless_none(column: str | None) -> str | None:
    return None if column and column.lower() == "none" else column


def _check_features(path: str, mapping: ColumnMap, wanted: Sequence[str]) -> None:
    roles = mapping.particles
    present = [name for name, _ in mapping.features]
    present += ["pdg_id"] * ("pdg_id" in roles)
    present += ["particle_type"] * ("pdg_id" in roles or "charge" in roles)
    known = {*present, *map(collection_of, mapping.collection_features)}
    if missing := [name for name in wanted if name not in known]:
        raise InputError(
            f"{path}: lacks the feature {', '.join(missing)}; "
            f"it has {', '.join(present) or 'only momenta'}"
        )


def _refuse_leaks(path: str, mapping: ColumnMap) -> None:
    """Raise if a feature and the truth are one column, or one is part of the other, as `X[2]`."""
    for (_, feature), truth in product(mapping.features, (*mapping.label, *mapping.target)):
        if feature == truth or feature.startswith(f"{truth}[") or truth.startswith(f"{feature}["):
            role = "label" if truth in mapping.label else "target"
            raise InputError(
                f"{path}: {truth} is both the {role} and a feature, so the model would be told "
                "the answer"
            )
