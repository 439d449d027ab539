"""The user's reading options, and what they make of one file."""

from collections.abc import Collection, Iterator, Sequence
from collections.abc import Mapping as AnyMapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from hepnets.core.errors import InputError
from hepnets.core.files import Json, PathLike, Paths
from hepnets.jets.faults import is_needed
from hepnets.jets.jets import IDENTITIES, JET_FEATURES, PARTICLE_FEATURES
from hepnets.jets.labels import distinct_in_any_case
from hepnets.jets.readers.columns import has_column, open_tables
from hepnets.jets.readers.layouts import Layout
from hepnets.jets.readers.mapping import TYPE_FLAGS, Mapping, load_mapping, names_of, parse_mapping
from hepnets.jets.readers.trees import MAPPED, layout_in
from hepnets.jets.readers.usual_columns import event_column, weight_column


@dataclass(frozen=True)
class Request:
    """The options of `read`, and then what a workflow adds to them."""

    labelled: bool | None = None
    classes: AnyMapping[str, Paths] | None = None
    mapping: PathLike | Json | None = None
    tree: str | None = None
    label: str | Sequence[str] | None = None
    target: str | Sequence[str] | None = None
    weight: str | None = None
    split_by: str | None = None
    keep: str | Sequence[str] = ()
    features: Sequence[str] | None = None
    collection: str | None = None
    max_particles: int | None = None
    bad_rows: str = "error"

    inherited: Collection[str] = ()  # the options that come from a run, not from the user
    needs: Collection[str] | None = None  # the features that a model takes; no others are checked
    whole: bool = False  # whether to read those others too

    def __post_init__(self) -> None:
        if self.classes and (self.label or self.target):
            raise InputError("with one class a file, no label or target column is read")
        if self.label and self.target:
            raise InputError("give a label to classify or a target to regress, not both")
        distinct_in_any_case("--class", self.classes or ())

    @contextmanager
    def open(self, path: PathLike) -> Iterator[Layout | None]:
        """The open file, with a mapping of just the columns to read. None if it is empty."""
        with open_tables(path) as tables:
            mapping, tree = self._mapping, self.tree
            if "tree" in self.inherited and tree not in tables:
                tree = None
            if mapping and tree:
                mapping = replace(mapping, tree=None)
            tree = tree or (mapping.tree if mapping else None)
            layout = layout_in(str(path), tables, mapping, tree, self.collection)
            yield layout and self._applied(layout)

    def refuse_idle_options(self, files: Sequence[str]) -> None:
        """Each of these suits some files and not others. One that suits none is a mistake."""
        idle = [
            n
            for n in ("mapping", "tree", "collection")
            if getattr(self, n) and n not in self.inherited
        ]
        example = None
        for file in files if idle else ():
            with self.open(file) as layout:
                if layout:
                    example = f"{file} is read as {layout.name} ({layout.store.format})"
                    idle = [name for name in idle if not _uses(layout, name)]
            if not idle:
                return
        if example and self._mapping and idle[0] == "mapping":
            columns = ", ".join(self._mapping.particles.values())
            raise InputError(f"the mapping fits none of the files, which lack {columns}; {example}")
        if example:
            raise InputError(
                f"--{idle[0]} {getattr(self, idle[0])} suits none of the files; {example}"
            )

    def reads(self, feature: str) -> bool:
        return self.needs is None or self.whole or feature in self.needs

    @cached_property
    def _mapping(self) -> Mapping | None:
        if (given := self.mapping) is None:
            return None
        return parse_mapping(given if isinstance(given, dict) else load_mapping(given))

    def _applied(self, layout: Layout) -> Layout:
        layout = self._with_truth(layout)
        store, mapping = layout.store, layout.mapping
        weight = None if self.labelled is False else self._weight(layout)
        event = self.split_by or mapping.event or event_column(store, mapping.first_momentum)
        if self.labelled is False and not has_column(store, event or ""):
            event = None
        mapping = replace(mapping, weight=_unless_none(weight), event=_unless_none(event))
        if self.features is not None:
            mapping = _with_features(store.path, mapping, names_of("features", self.features))
        if self.needs is not None and not self.whole:
            mapping = _keeping(mapping, self.needs)
        _refuse_leaks(store.path, mapping)
        return replace(layout, mapping=mapping)

    def _weight(self, layout: Layout) -> str | None:
        named, store, mapping = self.weight, layout.store, layout.mapping
        is_new_mapping = layout.name == MAPPED and "mapping" not in self.inherited
        if named and is_new_mapping and "weight" in self.inherited:
            # A new mapping's own weights come first, and its files may lack the run's.
            is_there = not _unless_none(named) or has_column(store, named)
            named = mapping.weight or (named if is_there else None)
        return named or mapping.weight or weight_column(store, mapping, layout.name != MAPPED)

    def _with_truth(self, layout: Layout) -> Layout:
        mapping = layout.mapping
        if self.classes or self.labelled is False:
            return replace(layout, mapping=replace(mapping, label=(), target=()))
        if self.target:
            target = names_of("target", self.target)
            return replace(layout, mapping=replace(mapping, label=(), target=target))
        if not self.label or (label := names_of("label", self.label)) == mapping.label:
            return layout
        # A layout's names are those of its own label, and so may a mapping's be.
        names = mapping.class_names if layout.name == MAPPED else ()
        if names and mapping.label and "mapping" not in self.inherited:
            raise InputError(
                f"the mapping's class_names are for its label {', '.join(mapping.label)}, and "
                f"would be lost to --label {', '.join(label)}; change the label in the mapping"
            )
        mapping = replace(mapping, label=label, class_names=names, target=())
        return replace(layout, mapping=mapping, binary_names=())


def _uses(layout: Layout, option: str) -> bool:
    uses = {
        "mapping": layout.name == MAPPED,
        "tree": layout.store.tree,
        "collection": layout.collection,
    }
    return bool(uses[option])


def _unless_none(column: str | None) -> str | None:
    return None if column and column.lower() == "none" else column


def _with_features(path: str, mapping: Mapping, wanted: Sequence[str]) -> Mapping:
    roles = mapping.particles
    present = [*mapping.particle_features, *mapping.jet_features]
    present += ["pdg_id"] * ("pdg_id" in roles)
    present += ["particle_type"] * ("pdg_id" in roles or "charge" in roles)
    if missing := [name for name in wanted if name not in present]:
        raise InputError(
            f"{path}: lacks the feature {', '.join(missing)}; "
            f"it has {', '.join(present) or 'only momenta'}"
        )
    return _keeping(mapping, wanted)


def _keeping(mapping: Mapping, wanted: Collection[str]) -> Mapping:
    def only(features: dict[str, str], kind: str) -> dict[str, str]:
        return {name: c for name, c in features.items() if is_needed(name, kind, wanted)}

    unused = ("pdg_id", *TYPE_FLAGS) if set(IDENTITIES).isdisjoint(wanted) else ()
    return replace(
        mapping,
        particles={role: c for role, c in mapping.particles.items() if role not in unused},
        particle_features=only(mapping.particle_features, PARTICLE_FEATURES),
        jet_features=only(mapping.jet_features, JET_FEATURES),
    )


def _refuse_leaks(path: str, mapping: Mapping) -> None:
    for feature in (*mapping.particle_features.values(), *mapping.jet_features.values()):
        for truth in (*mapping.label, *mapping.target):
            if (
                feature == truth
                or feature.startswith(f"{truth}[")
                or truth.startswith(f"{feature}[")
            ):
                raise InputError(
                    f"{path}: {truth} is both the {'label' if mapping.label else 'target'} and a "
                    "feature, so the model would be told the answer"
                )
