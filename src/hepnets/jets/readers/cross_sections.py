"""Weights with which the events of each sample add up to its cross section."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import PurePath

import numpy as np

from hepnets.core.urls import without_secrets
from hepnets.errors import InputError
from hepnets.jets.assembly import counts_and_values, filled
from hepnets.jets.readers.files import JetFile
from hepnets.jets.readers.layouts import JetLayout
from hepnets.jets.readers.stores import as_numpy


def normalised(files: Sequence[JetFile], cross_sections: Mapping[str, float]) -> list[JetFile]:
    """The files that match one pattern are one sample, whatever their classes and their cuts."""
    for pattern, pb in cross_sections.items():
        if not (isinstance(pb, Real) and 0 < float(pb) < np.inf):
            raise InputError(
                f"the cross section of {pattern} must be a positive number, not {pb!r}"
            )
    samples = [_sample_of(file.path, list(cross_sections)) for file in files]
    totals: dict[str, float] = defaultdict(float)
    for file, sample in zip(files, samples, strict=True):
        with file.request.open(file.path) as layout:
            totals[sample] += _sum_of_weights(layout) if layout else 0
    for sample, total in totals.items():
        if not total > 0:
            raise InputError(f"the weights of {sample} sum to {total:g}; the sum must be positive")
    return [
        replace(file, weight_factor=cross_sections[sample] / totals[sample])
        for file, sample in zip(files, samples, strict=True)
    ]


def _sample_of(path: str, patterns: Sequence[str]) -> str:
    """The pattern that matches the end of the path, so that it holds from any folder."""

    def ending(pattern: str) -> str:
        plain = os.path.normpath(os.path.expanduser(without_secrets(pattern)))  # noqa: PTH111
        return re.sub(r"^(\.\./)+", "", plain)

    whole = PurePath(os.path.abspath(path))  # noqa: PTH100 (which, unlike `resolve`, keeps links)
    matches = [pattern for pattern in patterns if whole.match(ending(pattern))]
    if len(matches) > 1:
        raise InputError(f"{path}: has the cross sections of both {matches[0]} and {matches[1]}")
    if not matches:
        raise InputError(
            f"{path}: has no cross section, as it matches none of {', '.join(patterns)}; "
            "give one for every file (--cross-section GLOB=PB), or for none (--cross-section none)"
        )
    return matches[0]


def _sum_of_weights(layout: JetLayout) -> float:
    """Of all the file's events, with or without jets. An event that has a row a jet counts once."""
    if (generated := layout.sum_of_weights()) is not None:
        return generated
    store, weight, is_by_event = layout.store, layout.mapping.weight, layout.events is not None
    event = None if is_by_event else layout.mapping.event
    if not (weight or event):
        return store.rows(store.stored_names(layout.mapping.first_momentum)[0])
    total, last = 0.0, None
    for chunk in store.read([name for name in (weight, event) if name]):
        weights = chunk[weight] if weight else np.ones(len(chunk[str(event)]))
        if is_by_event and weights.ndim > 1:  # each jet has its own
            weights = counts_and_values(store.path, str(weight), weights)[1]
        weights = filled(as_numpy(weights)).reshape(-1)
        if event:
            numbers = filled(as_numpy(chunk[event]), -1).reshape(-1)
            weights = weights[np.append(numbers[0] != last, numbers[1:] != numbers[:-1])]
            last = numbers[-1]
        total += weights[np.isfinite(weights)].sum(dtype=float)  # the others are bad rows
    return total
