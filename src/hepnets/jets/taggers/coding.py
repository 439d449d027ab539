"""How the training jets named their particles, so that jets named another way are refused.

A generator tells kaons and protons from pions, and a detector calls them all pions. Every code is
then one that the model knows, but its scores are wrong.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hepnets.data.ragged import spread
from hepnets.errors import Unsuited
from hepnets.jets.jets import Jets
from hepnets.jets.particles import OTHER, PARTICLE_TYPES, types_from_pdg_ids
from hepnets.utils.pids import STABLE_PIDS

MOST_CATEGORIES = 32  # that a network tells apart; all rarer ones are alike to it

_JETS_CHECKED = 512  # of each file
_MOST_UNKNOWN = 0.02  # of all particles
_COMMON = 0.03  # of the particles of its type
_MOST_MISSED = 40  # particles, which chance does not explain
_REMEDY = "a model on particle types, such as `flow` without --features pdg_id, takes both"


@dataclass(frozen=True)
class Coding:
    column: str  # "pdg_id" or "particle_type"
    values: list[int]  # the commonest first
    # For each value, its share of all particles; and in the classes that have it least and most.
    shares: list[float]
    least_shares: list[float]
    most_shares: list[float]

    @classmethod
    def of(cls, sample: Jets, column: str) -> Self:
        values, which = np.unique(getattr(sample, column), return_inverse=True)
        labels = np.zeros(len(sample), int) if sample.labels is None else sample.labels
        counts = np.zeros((labels.max() + 1, len(values)))
        np.add.at(counts, (spread(labels, sample.offsets), which), 1)
        order = np.argsort(-counts.sum(axis=0), kind="stable")
        counts = counts[counts.any(axis=1)][:, order]
        in_classes = counts / counts.sum(axis=1, keepdims=True)
        shares = counts.sum(axis=0) / counts.sum(), in_classes.min(axis=0), in_classes.max(axis=0)
        return cls(column, values[order].tolist(), *(row.tolist() for row in shares))

    @classmethod
    def of_ranked_codes(cls, codes: Sequence[int]) -> Self:
        """For a model that kept only which codes it saw, the commonest first.

        The other stable codes of a type are taken to be as rare as protons are beside pions.
        """
        shares = np.isin(codes, STABLE_PIDS) * 0.06
        shares[np.unique(types_from_pdg_ids(np.array(codes)), return_index=True)[1]] = 1
        return cls("pdg_id", list(codes), *[(shares / shares.sum()).tolist()] * 3)

    def check(self, jets: Jets, model: str) -> None:
        for rows in jets.origins.of_each_file(_JETS_CHECKED):
            found = getattr(jets if len(rows) == len(jets) else jets[rows], self.column)
            if self.column == "pdg_id":
                problem = self._unknown_codes(found) or self._missing_codes(found)
            else:
                problem = self._unknown_types(found)
            if problem:
                raise Unsuited(
                    jets.origins.path(rows[0]),
                    f"has its particles coded in another way than those that the {model} model was "
                    f"trained on: {problem}",
                )

    def _unknown_codes(self, codes: np.ndarray) -> str | None:
        unknown = codes[~np.isin(codes, self.values)]
        if not _are_many(len(unknown), _MOST_UNKNOWN * len(codes)):
            return None
        distinct, counts = np.unique(unknown, return_counts=True)
        commonest = ", ".join(map(str, distinct[np.argsort(-counts)[:4]]))
        share = len(unknown) / len(codes)
        return f"{share:.0%} have PDG codes that it never saw, such as {commonest}; {_REMEDY}"

    def _missing_codes(self, codes: np.ndarray) -> str | None:
        """Whether particles of some type are there, but not under their usual codes."""
        if len(codes) < _MOST_MISSED:
            return None
        values, kinds = np.array(self.values), len(PARTICLE_TYPES)
        types = types_from_pdg_ids(values)
        within_type = self.least_shares / np.bincount(types, self.shares, kinds)[types]
        expected = within_type * np.bincount(types_from_pdg_ids(codes), minlength=kinds)[types]
        missing = (within_type >= _COMMON) & ~np.isin(values, codes)
        if expected[missing].sum() < _MOST_MISSED:
            return None
        return f"none has the PDG codes {', '.join(map(str, values[missing]))}; {_REMEDY}"

    def _unknown_types(self, types: np.ndarray) -> str | None:
        usual = self.most_shares[self.values.index(OTHER)] if OTHER in self.values else 0
        unknown = int(np.count_nonzero(types == OTHER))
        if not _are_many(unknown, (2 * usual + _MOST_UNKNOWN) * len(types)):
            return None
        return (
            f"{unknown / len(types):.0%} have codes or flags that name no photon, hadron, electron "
            f"or muon, against {usual:.0%} in training"
        )


def _are_many(count: int, allowed: float) -> bool:
    return count > allowed + 5 * math.sqrt(allowed) + 10
