"""Which jets of a file are used, and which class each has if the classes are told by cuts."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hepnets.data.cuts import Cut, parse_cuts
from hepnets.data.rows import Columns, Fault
from hepnets.data.sources import Screened
from hepnets.errors import InputError, unknown_name
from hepnets.jets.jets import Jets
from hepnets.jets.labels import NO_CLASS, class_places

Select = str | Sequence[str] | Mapping[str, str]

_CLASS_AND_CUTS = re.compile(r"""\s*([^:"'`]+?)\s*:(?!:)(.*)""", re.DOTALL)


@dataclass(frozen=True)
class Selection:
    """Cuts for every jet, and further ones for the jets of some classes."""

    common: Sequence[Cut]
    of_classes: Mapping[str, Sequence[Cut]]

    @classmethod
    def parse(cls, select: Select | None) -> Self:
        common: list[Cut] = []
        of_classes: dict[str, list[Cut]] = {}
        for text in selection_texts(select):
            if match := _CLASS_AND_CUTS.fullmatch(text):
                of_classes.setdefault(match[1], []).extend(parse_cuts(match[2]))
            elif not _is_none(text):
                common += parse_cuts(text)
        return cls(common, of_classes)

    @property
    def columns(self) -> list[str]:
        cuts = [*self.common, *(cut for own in self.of_classes.values() for cut in own)]
        return list(dict.fromkeys(name for cut in cuts for name in cut.columns))

    def for_classes(self, names: Sequence[str]) -> Self:
        """With these classes' cuts alone, as the files of others may lack their truth columns."""
        places = zip(
            class_places(list(self.of_classes), names), self.of_classes.values(), strict=True
        )
        of_classes: dict[str, list[Cut]] = {}
        for place, cuts in places:
            if place != NO_CLASS:
                of_classes.setdefault(names[place], []).extend(cuts)
        return replace(self, of_classes=of_classes)

    def check_classes(self, known: Sequence[str]) -> None:
        for name in self.of_classes:
            if class_places([name], known)[0] == NO_CLASS:
                raise unknown_name("class in the selection", name, known)

    def applied(self, block: Screened[Jets], values: Columns, computed: Columns) -> Screened[Jets]:
        """The block with these cuts too. Some of the `values` are `computed` observables."""
        jets = block.rows

        def passes(cut: Cut) -> np.ndarray:
            # A jet whose bad particles spoil an observable stays, to be named as a bad row.
            spoilt = [~np.isfinite(computed[name]) for name in cut.columns if name in computed]
            return np.any([cut.passes(values, len(jets)), *spoilt], axis=0)

        cuts = [*block.left_out, *(_failing(cut.text, passes(cut)) for cut in self.common)]
        for name, own in self.for_classes(jets.class_names).of_classes.items():
            is_other = jets.labels != jets.class_names.index(name)
            cuts += [_failing(f"{name}: {cut.text}", is_other | passes(cut)) for cut in own]
        return block._replace(left_out=cuts)

    def divided(
        self, block: Screened[Jets], values: Columns, own: Sequence[str], names: Sequence[str]
    ) -> Screened[Jets]:
        """For a file of several classes: each jet gets the class whose cuts it passes."""
        jets, of_classes = block.rows, self.for_classes(own).of_classes
        passes = np.array(
            [np.all([cut.passes(values, len(jets)) for cut in of_classes[n]], axis=0) for n in own]
        )
        places, matches = class_places(own, names), passes.sum(axis=0)
        labels = np.where(matches > 0, places[passes.argmax(axis=0)], np.int32(NO_CLASS))
        listing = ", ".join(own)
        twice = _failing(f"the jet passes the selections of several of {listing}", matches < 2)
        return block._replace(
            rows=replace(jets, labels=labels, class_names=tuple(names)),
            faults=[*block.faults, *[twice] * (len(twice.rows) > 0)],
            left_out=[*block.left_out, _failing(f"is selected as one of {listing}", matches > 0)],
        )


def selection_texts(select: Select | None) -> list[str]:
    """As the command line takes them, with the name of a class before its own cuts."""
    if isinstance(select, Mapping):
        return [f"{name}: {text}" for name, text in select.items()]
    texts = [select] if isinstance(select, str) else select or []
    if not (isinstance(texts, Collection) and all(isinstance(text, str) for text in texts)):
        raise InputError(f"select must be text, such as 'pt > 300', not {select!r}")
    return list(texts)


def overlaid(earlier: Select | None, later: Select) -> list[str]:
    """The `later` cuts in place of the earlier ones of their class, or of those for all jets.

    So a tighter cut on pT does not lose the truth matching. Only "none" replaces everything.
    """
    texts = selection_texts(later)
    if any(map(_is_none, texts)):
        return texts
    replaced = set(map(_owner, texts))
    return [*(text for text in selection_texts(earlier) if _owner(text) not in replaced), *texts]


def _owner(text: str) -> str | None:
    match = _CLASS_AND_CUTS.fullmatch(text)
    return match[1].casefold() if match else None


def _is_none(text: str) -> bool:
    return text.strip().lower() == "none"


def _failing(cause: str, passes: np.ndarray) -> Fault:
    return Fault(cause, np.flatnonzero(~passes))
