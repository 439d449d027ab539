"""Which class is the signal, and which the background."""

import re
from collections.abc import Sequence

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
