"""Which class is the signal, and which the background."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from hepnets.errors import unknown_name
from hepnets.jets.labels import NO_CLASS, class_places

# Matched with the first word of a class's name, so that QCD_HT500 counts too.
_BACKGROUNDS = frozenset(
    {"qcd", "multijet", "multijets", "dijet", "dijets", "gluon", "gluons", "light"}
    | {"background", "backgrounds", "bkg", "bg"}
)
_SIGNALS = frozenset({"signal", "sig"})


def class_named(name: str, names: Sequence[str]) -> int:
    if (index := int(class_places([str(name)], names)[0])) == NO_CLASS:
        raise unknown_name("signal class", name, names)
    return index


def background_class(names: Sequence[str], signal: str | None = None) -> int | None:
    """The first class whose name says that it is a background, if any does."""
    return next((i for i in _called(_BACKGROUNDS, names) if names[i] != signal), None)


def background_of(signal: int, names: Sequence[str]) -> list[int]:
    """The classes of a signal's mistag rate: the one with a background's name, or all others."""
    named = background_class(names, names[signal])
    return [i for i in range(len(names)) if i != signal] if named is None else [named]


class Discriminant(NamedTuple):
    """What a cut applies to: a class's score s, or s / (s + b) with the score of a `rival`."""

    signal: int
    rival: int | None = None

    @classmethod
    def of(cls, signal: int, names: Sequence[str]) -> Self:
        """That which best tells the signal from its `background_of`."""
        return cls(signal, background_class(names, names[signal]) if len(names) > 2 else None)

    @property
    def formula(self) -> str:
        own = f"score_{self.signal}"
        return own if self.rival is None else f"{own} / ({own} + score_{self.rival})"


def signal_class(names: Sequence[str], signal: str | None = None) -> int | None:
    """The index of the class `signal`, or else of the one of two whose names make it the signal."""
    if signal:
        return class_named(signal, names)
    if len(names) != 2:
        return None
    if len(signals := _called(_SIGNALS, names)) == 1:
        return signals[0]
    if len(backgrounds := _called(_BACKGROUNDS, names)) == 1:
        return 1 - backgrounds[0]
    return 1 if tuple(names) in (("0", "1"), ("-1", "1")) else None


def _called(words: frozenset[str], names: Sequence[str]) -> list[int]:
    return [i for i, name in enumerate(names) if re.split("[^a-z]", name.lower())[0] in words]
