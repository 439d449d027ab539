"""One file of a request, as blocks of jets with their classes, weights, spectators and cuts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hepnets.core.files import Paths, real_name
from hepnets.core.patterns import expand
from hepnets.data.blocks import check_held
from hepnets.data.rows import Columns, Fault
from hepnets.data.sources import Screened, is_in_any
from hepnets.errors import InputError
from hepnets.jets.arrays import WEIGHTS
from hepnets.jets.assembly import filled
from hepnets.jets.features import OBSERVABLES, observables
from hepnets.jets.jets import Jets
from hepnets.jets.metrics.truth import labels_of
from hepnets.jets.readers.extraction import extract
from hepnets.jets.readers.mapping import names_of
from hepnets.jets.readers.request import Request
from hepnets.jets.readers.selection import Selection
from hepnets.jets.readers.survey import classes_in


@dataclass(frozen=True)
class JetFile:
    path: str
    request: Request
    classes: tuple[str, ...] = ()  # those that it was given as; cuts tell several apart
    weight_factor: float | None = None  # which normalises it to its cross section
    keeps_unstored: bool = False  # whether unlabelled jets without constituents stay, as empty ones

    def events(self) -> int | None:
        with self.request.open(self.path) as layout:
            return layout.events if layout else 0

    def class_names(self, only_present: bool) -> tuple[str, ...]:
        """Those of its labels."""
        with self.request.open(self.path) as layout:
            return classes_in(layout, only_present) if layout else ()

    def selected_classes(self) -> Iterator[list[str]]:
        """For each block, the classes of the jets that pass the cuts."""
        for block in self.blocks(in_memory=False):
            jets = block.good_rows
            yield [jets.class_names[label] for label in np.unique(labels_of(jets))]

    def blocks(self, in_memory: bool) -> Iterator[Screened[Jets]]:
        request, selection = self.request, self.request.selection
        if request.classes:
            selection = selection.for_classes(self.classes)
        wanted = dict.fromkeys([*selection.columns, *request.spectator_names])
        with request.open(self.path) as layout:
            if layout is None:
                return
            computed = [n for n in wanted if n in OBSERVABLES and not layout.store.has(n)]
            keep = names_of("keep", request.keep)
            copied = list(dict.fromkeys([*keep, *(n for n in wanted if n not in computed)]))
            if in_memory:
                names = layout.store.stored_names(*layout.mapping.columns, *copied)
                size = layout.store.unpacked_bytes(names)
                check_held(self.path, size, "for a file that is read whole")

            def finished(block: Screened[Jets]) -> Screened[Jets]:
                jets = block.rows
                with np.errstate(all="ignore"):  # bad jets are still there
                    measured = observables(jets, computed) if computed else {}
                values = jets.kept | measured
                jets = replace(jets, kept={name: jets.kept[name] for name in keep})
                block = self._labelled(block._replace(rows=self._prepared(jets)), selection, values)
                block = selection.applied(self._with_unstored(block), values, measured)
                return self._with_spectators(block, values).without_unused_faults()

            yield from extract(layout, copied, request.needs, finished)

    def _prepared(self, jets: Jets) -> Jets:
        jets = self.request.with_wanted_identity(jets)
        if self.request.max_particles is not None:
            jets = jets.hardest(self.request.max_particles)
        if self.weight_factor is None:
            return jets
        weights = self.weight_factor * (
            np.ones(len(jets)) if jets.weights is None else jets.weights
        )
        formulas = (*jets.formulas, (WEIGHTS, "pb", "normalised to cross sections"))
        return replace(jets, weights=weights, formulas=formulas)

    def _labelled(
        self, block: Screened[Jets], selection: Selection, values: Columns
    ) -> Screened[Jets]:
        jets, request = block.rows, self.request
        if request.classes and request.labelled is not False:
            names = tuple(request.classes)
            if not self.classes:
                raise InputError(f"{self.path}: is in none of the classes {', '.join(names)}")
            if len(self.classes) > 1:
                return selection.divided(block, values, self.classes, names)
            labels = np.full(len(jets), names.index(self.classes[0]), np.int32)
            return block._replace(rows=replace(jets, labels=labels, class_names=names))
        if request.labelled and jets.labels is None and not jets.targets:
            raise InputError(
                f"{self.path}: has no labels; name a label column, or give one class a file"
            )
        return block

    def _with_unstored(self, block: Screened[Jets]) -> Screened[Jets]:
        jets = block.rows
        if not (self.keeps_unstored and block.left_out) or jets.labels is not None or jets.targets:
            return block
        unstored = is_in_any(block.left_out, len(jets))
        return block._replace(rows=replace(jets, unstored=unstored), left_out=())

    def _with_spectators(self, block: Screened[Jets], values: Columns) -> Screened[Jets]:
        spectators, faults = {}, [*block.faults]
        for name in self.request.spectator_names:
            if values[name].dtype.kind not in "biuf":
                raise InputError(f"{self.path}: {name} must hold numbers, not {values[name].dtype}")
            with np.errstate(over="ignore"):
                spectators[name] = filled(values[name]).astype(np.float32)
            if len(bad := np.flatnonzero(~np.isfinite(spectators[name]))):
                faults.append(Fault(f"{name} is NaN or infinite", bad))
        return block._replace(rows=replace(block.rows, spectators=spectators), faults=faults)


def files_of(paths: Paths, request: Request) -> Sequence[JetFile]:
    """The files in `paths`, or else those of the classes."""
    by_name: dict[str, JetFile] = {}
    for name, given in (request.classes or {}).items():
        for path in expand(given):
            file = by_name.get(real_name(path), JetFile(path, request))
            by_name[real_name(path)] = replace(file, classes=(*file.classes, name))
    for own in {file.classes: file for file in by_name.values()}.values():
        is_shared = len(own.classes) > 1 and request.labelled is not False
        if is_shared and len(request.selection.for_classes(own.classes).of_classes) < len(
            own.classes
        ):
            raise InputError(
                f"{own.path}: is given both as {' and as '.join(own.classes)}, so each of these "
                "classes needs a selection of its own (--select 'CLASS: cuts')"
            )
    named = [
        replace(by_name.get(real_name(path), JetFile(path, request)), path=path)
        for path in expand(paths)
    ]
    if files := named or list(by_name.values()):
        return files
    raise InputError("no jet files were given")
