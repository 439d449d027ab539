"""A mapping for an unknown layout: guessed from the columns' names, and tried on the first rows."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hepnets.errors import InputError
from hepnets.jets.features import observables
from hepnets.jets.jets import Jets
from hepnets.jets.readers.column_map import MOMENTUM_SETS, ColumnMap
from hepnets.jets.readers.extraction import extract
from hepnets.jets.readers.guessing import ColumnType, event_column
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.stores import ColumnStore

_ENDINGS = {
    "pt": "pt",
    "eta": "eta",
    "rapidity": "rapidity|rap|y",
    "phi": "phi",
    "px": "px",
    "py": "py",
    "pz": "pz",
    "energy": "energy|e",
    "mass": "mass|m",
    "pdg_id": "pdg_?id|pid|pdg",
    "valid": "valid|mask",
}
_JET_PATTERNS = {"label": r"label|class|flavou?r|signal|^is_?[a-z]|^y$", "weight": "weight|wgt|^w$"}
_MOST_FEATURES_SHOWN, _MOST_REFUSALS_SHOWN = 6, 5
# Of the median jet. The width is its particles' pT-weighted distance from the axis.
_LEAST_PARTICLES, _GREATEST_WIDTH, _GREATEST_PT_GEV = 3, 1.0, 7000


class Suggestion(NamedTuple):
    lines: list[str]  # of TOML, with possible features in comments; none if no guess gave jets
    refusals: list[str]  # why not


def suggestion(store: ColumnStore, types: dict[str, ColumnType]) -> Suggestion:
    refusals = []
    for particles in _guesses(types):
        try:
            mapping = _physical(store, ColumnMap(particles))
        except InputError as error:
            reason = str(error).removeprefix(store.path).lstrip(":, ")
            refusals.append(f"{next(iter(particles.values()))} and its like: {reason}")
        else:
            return Suggestion(_lines(store, types, mapping), [])
    none = "No lists are named like the momenta of particles."
    return Suggestion([], refusals[:_MOST_REFUSALS_SHOWN] or [none])


def _guesses(types: dict[str, ColumnType]) -> Iterator[dict[str, str]]:
    """Momentum columns with one prefix, by role: the deepest lists first, then the most roles."""
    by_stem: dict[tuple[int, str], dict[str, str]] = {}
    for name, kind in types.items():
        for role, ending in _ENDINGS.items():
            pattern = rf"(|.*[^a-z]|.*(?-i:[a-z](?=[A-Z])))(?:{ending})(_?\{{i\}})?"
            if kind.depth > 1 and (match := re.fullmatch(pattern, name, re.IGNORECASE)):
                by_stem.setdefault((kind.depth, match[1]), {})[role] = name
    for _, found in sorted(by_stem.items(), key=lambda item: (-item[0][0], -len(item[1]))):
        for momenta in [roles for roles in MOMENTUM_SETS if set(roles) <= set(found)][:1]:
            roles = (*momenta, "mass" if "mass" in found else "energy", "pdg_id", "valid")
            yield {role: found[role] for role in roles if role in found}
    for stacked in (
        name for name, kind in types.items() if kind.depth == 3 and "var" not in kind.text
    ):
        yield {role: f"{stacked}[{index}]" for index, role in enumerate(MOMENTUM_SETS[1])}


def _first_jets(store: ColumnStore, mapping: ColumnMap) -> Jets:
    """Raises if most of them are bad rows."""
    block = next(extract(JetLayout("", store, mapping), (), None, lambda block: block), None)
    if block is None:
        raise InputError("there is no row")
    if block.is_good.mean() < 0.5:
        raise InputError(max(block.faults, key=lambda fault: len(fault.rows)).cause)
    return block.good_rows


def _physical(store: ColumnStore, mapping: ColumnMap) -> ColumnMap:
    """The mapping in the unit that makes jets of its rows. Raises if they are none in any."""
    jets = _first_jets(store, mapping)
    jets = jets[jets.counts > 0]
    if not len(jets) or np.median(jets.counts) < _LEAST_PARTICLES:
        raise InputError(f"most rows have under {_LEAST_PARTICLES} of them")
    if (width := np.median(observables(jets, ["width"])["width"])) > _GREATEST_WIDTH:
        raise InputError(f"they lie ΔR = {width:.1f} from their axis, as in a whole event")
    pt = np.median(observables(jets, ["pt_gev"])["pt_gev"])
    for in_unit in (replace(mapping, unit="GeV"), replace(mapping, unit="MeV")):
        if pt * in_unit.gev_in_a_unit <= _GREATEST_PT_GEV:
            return in_unit
    raise InputError(f"a jet's pT would be {pt:.3g}, too much even in MeV")


def _lines(store: ColumnStore, types: dict[str, ColumnType], mapping: ColumnMap) -> list[str]:
    def is_readable(key: str, name: str) -> bool:
        change: dict[str, Any] = {key: (name,) if key == "label" else name}
        try:
            return bool(_first_jets(store, replace(mapping, **change)))
        except InputError:
            return False

    particles = mapping.particles
    depth = max((types[c].depth for c in particles.values() if c in types), default=2)
    of_jets = [name for name, kind in types.items() if 0 < kind.depth < depth]
    unused = [n for n, kind in types.items() if kind.depth == depth and n not in particles.values()]
    guesses: dict[str, str | None] = {}
    for key, pattern in _JET_PATTERNS.items():
        named = (name for name in of_jets if re.search(pattern, name, re.IGNORECASE))
        guesses[key] = next((name for name in named if is_readable(key, name)), None)
    guesses["event"] = event_column(store, mapping.first_momentum)
    lines = [_line("tree", store.tree)] if store.tree else []
    lines.append(_line("unit", mapping.unit) + "  # to judge by the jets' pT")
    lines += [_line(key, name) if name else f'# {key} = ""' for key, name in guesses.items()]
    others = [name for name in of_jets if name not in guesses.values()]
    lines.append("# " + _line("jet_features", others[:_MOST_FEATURES_SHOWN]))
    lines += ["", "[particles]", *(_line(role, column) for role, column in particles.items())]
    return [*lines, "# " + _line("features", unused[:_MOST_FEATURES_SHOWN])]


def _line(key: str, value: Any) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"
