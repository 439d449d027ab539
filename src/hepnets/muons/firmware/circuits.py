"""The muon students. They share their first and last steps, which are fixed logic."""

import math
from dataclasses import dataclass
from typing import Self

import keras
import numpy as np
from keras import ops

from hepnets.export.firmware.circuit import (
    ACTIVATION,
    Circuit,
    Features,
    dense,
    einsum_dense,
    gathered,
    in_rows,
    pooled,
    stack,
)
from hepnets.export.firmware.students import StudentDesign, Width, Widths
from hepnets.export.firmware.wiring import (
    BIT,
    Format,
    Wires,
    clipped,
    input_words,
    joined,
    looked_up,
    where,
)
from hepnets.layers import Tensor
from hepnets.muons.firmware.ports import HIT_WORDS, PT_STEP_GEV, PT_WORD, MuonPorts
from hepnets.muons.models.differences import BEND_KNEE, PHI_KNEE, slot_pairs
from hepnets.muons.tracks import CSC_SLOTS

_SLOTS = len(CSC_SLOTS)
# Every pair but the two rings of ME1, which lie side by side.
_INNER, _OUTER = np.transpose(slot_pairs(_SLOTS)[1:])
_THETA_PRECEDENCE = [2, 3, 4, 1, 0]  # ME1/1 comes last, as its tilted wires blur θ

_ASINH_STEPS = 16  # in one unit of a compressed feature
_COMPRESSED = Format(True, 3, 4)
_LOG_PT_STEPS = 64  # in one octave
_TYPICAL_LOG_PT = 2.0
_FOCUS_GEV = 17.0


@dataclass(frozen=True)
class Track:
    """What the students know of a track, mirrored so that it bends one way.

    Whatever depends on a missing hit is zero. Each feature is of order one.
    """

    words: Tensor
    mirrored: Wires  # one bit
    valid: Wires  # a bit for each slot
    both_valid: Wires  # a bit for each pair of slots
    theta: tuple[Wires, Format]  # one value
    of_pairs: Features  # Δφ and Δθ
    of_slots: Features  # bend, ring and front

    @classmethod
    def from_ports(cls) -> Self:
        placeholder, words = input_words(MuonPorts.inputs)
        valid, phi, theta, bend, ring, front = (
            words[field :: len(HIT_WORDS)] for field in range(len(HIT_WORDS))
        )
        both = clipped(valid[_INNER] + valid[_OUTER] - 1, BIT)
        d_phi = where(both, phi[_OUTER] - phi[_INNER], Format(True, 13))
        turns = _asinh(d_phi, knee=PHI_KNEE, step=2, entries=512)
        bends = _asinh(where(valid, bend, Format(True, 9)), knee=BEND_KNEE, step=1, entries=128)
        signed = joined([turns, bends])
        mirrored = _is_negative(signed.sum())
        folded = signed - where(mirrored, signed, _COMPRESSED) * 2
        ranked = valid[_THETA_PRECEDENCE]
        is_first = clipped(ranked - ranked @ np.triu(np.ones((_SLOTS, _SLOTS)), 1), BIT)
        first_theta = where(is_first, theta[_THETA_PRECEDENCE], Format(False, 7)).sum()
        d_theta = where(both, theta[_OUTER] - theta[_INNER], Format(True, 7)) * 0.25
        return cls(
            placeholder,
            mirrored,
            valid,
            both,
            theta=(first_theta * (1 / 32) - 1, Format(True, 2, 5)),
            of_pairs=[(folded[: len(_INNER)], Format(True, 2, 4)), (d_theta, Format(True, 2, 2))],
            of_slots=[
                (folded[len(_INNER) :], Format(True, 2, 4)),
                (where(valid, ring, Format(False, 3)) * 0.5, Format(False, 2, 1)),
                (where(valid, front, BIT), BIT),
            ],
        )


def compact(ports: MuonPorts, *, widths: Widths = (56, 32)) -> Circuit:
    """Dense layers on the folded differences."""
    track = Track.from_ports()
    wires, start = gathered([*track.of_pairs, *track.of_slots, (track.valid, BIT), track.theta])
    features = wires.tensor()
    return _finished(ports, track, [features], stack(features, [*widths, 2], start))


def gnn(
    ports: MuonPorts, *, message_width: Width = 12, node_width: Width = 12, widths: Widths = (24,)
) -> Circuit:
    """Slots are nodes. A message for each pair of hits, summed at both ends, updates each node.

    Dense layers of `widths` then read all the nodes.
    """
    track = Track.from_ports()
    pairs = len(_INNER)
    ends = [(wires[end], start) for end in (_INNER, _OUTER) for wires, start in track.of_slots]
    theta, theta_start = track.theta
    edges, edge_start = in_rows([*track.of_pairs, *ends, (theta[[0] * pairs], theta_start)])
    nodes, node_start = in_rows([*track.of_slots, (track.valid, BIT)])
    touches = np.eye(_SLOTS)[_INNER] + np.eye(_SLOTS)[_OUTER]
    touched = track.both_valid @ (np.eye(pairs)[:, :, None] * touches).reshape(pairs, -1)
    incidence = touched.tensor(rows=pairs)

    # The weights are shared. Only the biases tell one pair, or one slot, from another.
    messages = einsum_dense(edges, "bec,cd->bed", (pairs, message_width), "ed", edge_start)
    received = pooled("bec,ben->bnc", messages, incidence, BIT)
    own = einsum_dense(nodes, "bnc,cd->bnd", (_SLOTS, node_width), "nd", node_start)
    updated = keras.layers.Add()([own, dense(received, node_width, Format(False, 4, 3))])
    first, *others = *widths, 2
    read = einsum_dense(updated, "bnc,ncd->bd", (first,), "d", ACTIVATION)
    return _finished(ports, track, [edges, nodes, incidence], stack(read, others))


STUDENTS = {
    "compact": StudentDesign(compact, lambda teacher: MuonPorts([]), 15_000),
    "gnn": StudentDesign(gnn, lambda teacher: MuonPorts([]), 25_000),
}


def _asinh(values: Wires, knee: float, step: int, entries: int) -> Wires:
    """Linear below the knee, logarithmic above, and constant beyond ± step × entries / 2."""
    table = _ASINH_STEPS * np.arcsinh(step * (np.arange(entries) - entries // 2) / knee)
    return looked_up(values * (1 / step) + entries // 2, table) * (1 / _ASINH_STEPS)


def _is_negative(value: Wires) -> Wires:
    return clipped(value, Format(True, 0)) * -1


def _finished(ports: MuonPorts, track: Track, features: list[Tensor], outputs: Tensor) -> Circuit:
    """`outputs` are log₂ pT, and the logit that the mirrored track is a positive muon's."""
    log_pt, logit = Wires.of(outputs)[0] + _TYPICAL_LOG_PT, Wires.of(outputs)[1]
    centres_gev = 2 ** ((np.arange(8 * _LOG_PT_STEPS) + 0.5) / _LOG_PT_STEPS)
    table = centres_gev / PT_STEP_GEV
    table[-1] = PT_WORD.highest
    combination = track.valid @ 2.0 ** np.arange(_SLOTS)[:, None]
    known = looked_up(combination, np.isin(np.arange(2**_SLOTS), ports.known))
    pt_word = where(known, looked_up(log_pt * _LOG_PT_STEPS, table), Format(False, PT_WORD.bits))
    negative = looked_up(_is_negative(logit) + track.mirrored * 2, np.array([0, 1, 1, 0]))

    model = keras.Model(track.words, joined([negative, pt_word]).tensor())
    mirrored = track.mirrored.tensor()
    return Circuit(model, [*features, mirrored], ops.concatenate([outputs, mirrored], 1), _loss)


def _loss(targets: Tensor, head: Tensor) -> Tensor:
    """Follows the teacher's pT most closely where trigger thresholds lie."""
    taught_log_pt, charge = ops.unstack(targets, axis=1)
    output, logit, mirrored = ops.unstack(head, axis=1)
    log_pt = output + _TYPICAL_LOG_PT

    def focused(log_pt: Tensor) -> Tensor:
        return ops.sigmoid(2 * (log_pt - math.log2(_FOCUS_GEV)))

    def gentle(error: Tensor, knee: float) -> Tensor:
        return ops.sqrt(ops.square(error) + knee**2) - knee

    # Real spectra fall faster than a gun's, so a soft track that is taken for hard costs more.
    abundance = ops.clip(_FOCUS_GEV * 2**-taught_log_pt, 0.7, 5)
    return (
        2.5 * abundance * gentle(focused(log_pt) - focused(taught_log_pt), 0.2)
        + 0.04 * gentle(log_pt - taught_log_pt, 0.2)
        + 0.01 * ops.softplus(-logit * charge * (1 - 2 * mirrored))
    )
