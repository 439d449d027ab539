"""The muon students. They share their first and last steps, which are fixed logic."""

import keras
import numpy as np
from keras import ops

from hepnets.export.firmware.circuit import (
    ACTIVATION,
    Circuit,
    dense,
    einsum_dense,
    gathered,
    in_rows,
    pooled,
    stack,
)
from hepnets.export.firmware.logic import exact_outputs
from hepnets.export.firmware.students import StudentDesign, Width, Widths
from hepnets.export.firmware.wiring import (
    BIT,
    Format,
    Wires,
    clipped,
    is_negative,
    joined,
    looked_up,
    tabulated,
    where,
)
from hepnets.layers import Tensor
from hepnets.muons.firmware import pt_word
from hepnets.muons.firmware.features import INNER, OUTER, Track
from hepnets.muons.firmware.ports import DXY, MuonPorts, ports_for
from hepnets.muons.firmware.stations import STATIONS
from hepnets.muons.firmware.teaching import TYPICAL_DXY_CM, TYPICAL_LOG_PT, loss, variations
from hepnets.muons.tracks import Tracks


def compact(ports: MuonPorts, *, widths: Widths = (64, 32)) -> Circuit:
    """Dense layers on the folded differences."""
    track = Track.from_ports(ports)
    wires, start = gathered([*track.of_pairs, *track.of_stations, *track.of_track])
    features = wires.tensor()
    outputs = stack(features, [*widths, len(ports.outputs)], start)
    return _finished(ports, track, [features], outputs)


def gnn(
    ports: MuonPorts, *, message_width: Width = 12, node_width: Width = 12, widths: Widths = (24,)
) -> Circuit:
    """Stations are nodes. A message for each pair of hits, summed at both ends, updates each node.

    Dense layers of `widths` then read all the nodes.
    """
    track = Track.from_ports(ports)
    pairs = len(INNER)
    ends = [(wires[end], start) for end in (INNER, OUTER) for wires, start in track.of_stations]
    shared = [(wires[[0] * pairs], start) for wires, start in track.of_track]
    edges, edge_start = in_rows([*track.of_pairs, *ends, *shared])
    nodes, node_start = in_rows(track.of_stations)
    touches = np.eye(STATIONS)[INNER] + np.eye(STATIONS)[OUTER]
    touched = track.both_valid @ (np.eye(pairs)[:, :, None] * touches).reshape(pairs, -1)
    incidence = touched.tensor(rows=pairs)

    # The weights are shared. Only the biases tell one pair, or one station, from another.
    messages = einsum_dense(edges, "bec,cd->bed", (pairs, message_width), "ed", edge_start)
    received = pooled("bec,ben->bnc", messages, incidence, BIT)
    own = einsum_dense(nodes, "bnc,cd->bnd", (STATIONS, node_width), "nd", node_start)
    updated = keras.layers.Add()([own, dense(received, node_width, Format(False, 4, 3))])
    first, *others = *widths, len(ports.outputs)
    read = einsum_dense(updated, "bnc,ncd->bd", (first,), "d", ACTIVATION)
    return _finished(ports, track, [edges, nodes, incidence], stack(read, others))


STUDENTS = {
    "compact": StudentDesign(compact, ports_for, 15_000),
    "gnn": StudentDesign(gnn, ports_for, 25_000),
}


def _finished(ports: MuonPorts, track: Track, features: list[Tensor], outputs: Tensor) -> Circuit:
    """`outputs` are the mirrored track's log₂ pT, logit of a positive charge, and any dxy."""
    words, own = track.stations.words, Wires.of(outputs)
    negative = tabulated(np.not_equal, (is_negative(own[1]), 1), (track.mirrored, 1))
    dxy = [_dxy_word(own[2], track.mirrored)] if ports.dxy else []

    def model(cuts_gev: dict[int, float]) -> keras.Model:
        start, table = pt_word.table(cuts_gev)
        cell = (own[0] + TYPICAL_LOG_PT - start) * pt_word.CELLS_IN_AN_OCTAVE
        pt = where(track.stations.is_known, looked_up(cell, table), Format(False, pt_word.PT.bits))
        return keras.Model(words, joined([negative, pt, *dxy]).tensor())

    def calibrated(tracks: Tracks) -> keras.Model:
        output = exact_outputs(keras.Model(words, outputs), ports.encode(tracks))[:, 0]
        return model(pt_word.working_cuts(tracks.pt_gev, 2 ** (output + TYPICAL_LOG_PT)))

    mirrored = track.mirrored.tensor()
    head = ops.concatenate([outputs, mirrored], 1)
    return Circuit(model({}), [*features, mirrored], head, loss, variations, calibrated)


def _dxy_word(output: Wires, mirrored: Wires) -> Wires:
    """A track's mirror image passes on the other side of the beam."""

    def signed(raised: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
        return (raised + DXY.lowest).clip(min=-DXY.highest) * (1 - 2 * mirrored)

    raised = clipped(output * TYPICAL_DXY_CM + 0.5 - DXY.lowest, Format(False, DXY.bits))
    return tabulated(signed, (raised, DXY.bits), (mirrored, 1))
