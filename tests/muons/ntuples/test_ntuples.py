"""The reader against loops over plain lists, on files that ROOT itself wrote."""

import math
from functools import cache
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from hepnets import InputError, muons
from hepnets.data import blocks
from hepnets.muons.readers import sources
from hepnets.muons.readers.ntuples import matching
from hepnets.muons.simulator.geometry import RINGS
from hepnets.muons.simulator.transport import crossings
from hepnets.muons.tracks import MISSING_HIT, SLOTS
from hepnets.workflows.tasks import inspect

FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.root"))}
STEPS = {10: 0, 9: -1, 8: 1, 7: -2, 6: 2, 5: -3, 4: 3, 3: -4, 2: 4}  # in the − endcap

pytestmark = pytest.mark.filterwarnings("ignore:.*the ntuplizer did not find")


@cache
def tree_of(path):
    with uproot.open(path) as file:
        return file[next(name for name in file if name.endswith("/tree;1"))].arrays()


def objects(event, prefix):
    group = {name.removeprefix(prefix): v for name, v in event.items() if name.startswith(prefix)}
    group = {name: values for name, values in group.items() if values}
    return [dict(zip(group, row, strict=True)) for row in zip(*group.values(), strict=True)]


def plain_tracks(event):
    """In the flat ntuple's names, each with its hits."""
    if "trk_pt" in event:
        hits, tracks = objects(event, "hit_"), objects(event, "trk_")
        for track in tracks:
            track["hits"] = [hits[index] for index in track["iHit"]]
            track["is_copy"] = track["mode_neighbor"] == track["mode"]
        return tracks
    stage = "emtf" if "emtfTrack_pt" in event else "emtfUnp"
    hits, tracks = objects(event, f"{stage}Hit_"), objects(event, f"{stage}Track_")
    for hit in hits:
        hit |= {"phi_int": hit["emtf_phi"], "theta_int": hit["emtf_theta"], "BX": hit["bx"]}
        hit |= {"isCSC": hit["type"] == 1, "isRPC": hit["type"] == 2}
    for track in tracks:
        track["hits"] = [hits[i] for n in "1234" if (i := track[f"hitref{n}"]) >= 0]
        track["is_copy"] = all(hit["neighbor"] for hit in track["hits"])
        track |= {"BX": track["bx"], "charge": track["q"]}
    return tracks


def plain_muons(event, name):
    """With their φ in radians, their place at the chambers and their cone, if they count."""
    if name == "flat_2018_generated":
        found = objects(event, "mu_")
    else:
        prefix = {"run3_generated": "genPart_", "run3_hardware": "recoMuon_"}.get(name, "reco_")
        found = objects(event, prefix)
    for muon in found:
        muon["charge"] = muon.get("charge", muon.get("q"))
        muon["phi"] = math.radians(muon["phi"]) if "2018" in name else muon["phi"]
        keys = ("St{1}_{0}" if name == "flat_2017" else "{0}St{1}").format
        turn = 4.2 * muon["charge"] / (muon["pt"] * math.cosh(muon["eta"]))
        muon["at"] = muon["eta"], muon["phi"] - turn
        if keys("eta", 2) in muon:
            station = 1 if muon[keys("eta", 2)] == -9999 else 2
            muon["at"] = muon[keys("eta", station)], muon[keys("phi", station)]
        if "generated" in name:
            muon["cone"] = max(0.15, 0.5 - 0.08 * math.log2(muon["pt"]))
        elif 1.2 < abs(muon["eta"]) < 2.4:
            is_medium = any(muon.get(key) for key in ("medium", "ID_medium", "isMediumMuon"))
            muon["cone"] = 0.2 * is_medium
    return found


def match(tracks, found, name):
    def distance(track, muon):
        turn = math.remainder(math.radians(track["phi"]) - muon["at"][1], math.tau)
        return math.hypot(track["eta"] - muon["at"][0], turn)

    for index, muon in enumerate(found):
        if name == "flat_2018":
            for track in tracks:
                if track["dR_match_iReco"] == index and track["dR_match_unique"]:
                    track["muon"] = muon if muon.get("cone") else None
        elif near := [track for track in tracks if distance(track, muon) < muon.get("cone", 0)]:
            track = min(near, key=lambda track: distance(track, muon))
            if "muon" not in track or distance(track, muon) < distance(track, track["muon"]):
                track["muon"] = muon


def slotted(track):
    hits = np.tile(MISSING_HIT, (12, 1))
    for hit in track["hits"]:
        station, ring = hit["station"], hit["ring"]
        slot = f"RE{station}" if hit["isRPC"] else f"ME{station}" if hit["isCSC"] else "GE1/1"
        slot += ("/1" if ring in (1, 4) else "/2") * (slot == "ME1")
        bend = -track["endcap"] * STEPS[hit["pattern"]] if hit["isCSC"] else 0
        front = hit["chamber"] % 2 == (station > 2) and (station, ring) != (1, 3)
        hits[SLOTS.index(slot)] = hit["phi_int"], hit["theta_int"], bend, hit["BX"], ring, front, 0
    return hits


def expected_tracks(name):
    kept, row = [], 0
    for entry, event in enumerate(tree_of(FILES[name]).tolist()):
        tracks = plain_tracks(event)
        for track in tracks:
            number = event.get("evt_event") or event["eventInfo_event"][0]
            track |= {"row": row, "entry": entry, "event": number}
            row += 1
        tracks = [t for t in tracks if t["BX"] == 0 and not t["is_copy"] and t["mode"] != 1]
        match(tracks, plain_muons(event, name), name)
        for track in tracks:
            stations = {hit["station"] for hit in track["hits"] if hit["isCSC"] or hit["isRPC"]}
            kept += [track] * (sum(16 >> station for station in stations) == track["mode"])
    return kept


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("labelled", "block_bytes"), [(False, 10**7), (True, 15_000)])
def test_tracks_are_those_of_a_plain_reading(name, labelled, block_bytes, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    expected = [track for track in expected_tracks(name) if track.get("muon") or not labelled]
    tracks = muons.read(FILES[name], labelled=labelled, keep=["trigger_pt", "entry"])
    assert len(expected) > 10 and tracks.words == "trigger"
    np.testing.assert_array_equal(tracks.hits, [slotted(track) for track in expected])
    columns = {
        "row": tracks.origins.row,
        "entry": tracks.kept["entry"],
        "event": tracks.groups,
        "pt": tracks.kept["trigger_pt"],
        "charge": tracks.trigger_charge,
        **{key: getattr(tracks, key) for key in ("mode", "endcap", "sector")},
    }
    for key, column in columns.items():
        assert column.tolist() == [track[key] for track in expected], key
    assert (tracks.trigger_pt_gev == tracks.kept["trigger_pt"]).all()
    assert (tracks.truth is not None, tracks.dxy_cm is not None) == (
        labelled,
        labelled and name == "run3_generated",
    )
    if labelled:
        found = [track["muon"] for track in expected]
        truth = [(muon["charge"] / muon["pt"], muon["phi"], muon["eta"]) for muon in found]
        np.testing.assert_allclose(tracks.truth, truth, rtol=1e-5)
    if tracks.dxy_cm is not None:
        dxy = [-m["vx"] * math.sin(m["phi"]) + m["vy"] * math.cos(m["phi"]) for m in found]
        np.testing.assert_allclose(tracks.dxy_cm, dxy, atol=1e-4)


def test_every_track_and_event_is_accounted_for():
    tree = tree_of(FILES["flat_2018"])
    stream = muons.stream(FILES["flat_2018"], labelled=True)
    with pytest.warns(UserWarning, match=r"left out \d+ rows: the ntuplizer did not find"):
        tracks = stream.load()
    read, *removed = (sum(rows for rows, _ in cut.values()) for cut in stream.cut_flow.values())
    assert read == ak.sum(tree["nTracks"]) == len(tracks) + sum(removed)
    assert removed[0] == ak.sum(tree["trk_BX"] != 0) and all(removed)
    assert sources(FILES["flat_2018"])[0].events() == len(tree)


def test_branches_of_tracks_events_and_muons_can_be_kept():
    expected = expected_tracks("flat_2017")
    kept = muons.read(FILES["flat_2017"], keep=["trk_nHits", "evt_LS", "run", "reco_pt"]).kept
    assert kept["trk_nHits"].tolist() == [len(track["hits"]) for track in expected]
    assert set(kept["evt_LS"]) == {12} and set(kept["run"]) == {306_092}
    offline = [track["muon"]["pt"] if "muon" in track else np.nan for track in expected]
    np.testing.assert_array_equal(kept["reco_pt"], offline)


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("flat_2017", "trigger_pT_", "did you mean 'trigger_pt'"),
        ("flat_2017", "trk_iHit", "does not hold one plain value for each track"),
        ("flat_2017", "hit_ring", "hit_ring does not have one value"),
        ("run3_generated", "emtfTrack_invpt_prompt", "does not have as many values as"),
    ],
)
def test_other_branches_cannot(name, column, message):
    with pytest.raises(InputError, match=message):
        muons.read(FILES[name], keep=[column])


def rewritten(folder, without="?", **changes):
    """The Run-3 file has no vector of vectors, so uproot can write a changed copy."""
    tree = tree_of(FILES["run3_hardware"])
    arrays = {name: tree[name] for name in tree.fields if not name.startswith(without)}
    arrays |= {name: change(arrays[name]) for name, change in changes.items()}
    with uproot.recreate(path := folder / "changed.root") as file:
        file.mktree("tree", arrays)
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"emtfUnpHit_emtf_phi": lambda v: 0 * v - 99},
            r"emtf_phi is outside 0 to 8191.*useEMTFHits",
        ),
        ({"emtfUnpHit_pattern": lambda v: v + 9}, r"row \d+: emtfUnpHit_pattern is outside"),
        ({"emtfUnpTrack_hitref2": lambda v: v + 100}, "a hit that its event lacks"),
        ({"emtfUnpTrack_sector": lambda v: v + 6}, "sector is not from 1 to 6"),
        ({"emtfUnpHit_ring": lambda v: v[:, 1:]}, r"entry \d+: emtfUnpHit_ring does not have"),
        ({"emtfUnpTrack_bx": lambda v: 0 * v + 1}, r"no tracks .* are left: \d+ fail 'in time"),
        ({"without": "emtfUnpHit"}, "no branch emtfUnpHit_station"),
        ({"without": ("recoMuon", "genPart")}, "no branches of offline or generated muons"),
        ({"without": "emtfUnpTrack"}, "not muon tracks"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        muons.read(rewritten(tmp_path, **changes), labelled=True)


def test_a_file_in_which_no_muon_was_found_is_passed_over(tmp_path):
    names = [name for name in tree_of(FILES["run3_hardware"]).fields if "recoMuon" in name]
    empty = rewritten(tmp_path, **dict.fromkeys(names, lambda values: values[:, :0]))
    tracks = muons.read([empty, FILES["run3_hardware"]], labelled=True)
    assert tracks.origins.paths == (str(FILES["run3_hardware"]),)
    assert "none" in dict(inspect(empty)[0].rows)["truth"]


@pytest.mark.parametrize("suffix", [".root", ".npz", ".csv", ".parquet"])
def test_every_format_is_read_at_a_url(tmp_path, suffix):
    tracks = muons.read(path := FILES["flat_2017"])
    if suffix != ".root":
        muons.write(tracks, path := tmp_path / f"tracks{suffix}")
    np.testing.assert_array_equal(muons.read(path.as_uri()).hits, tracks.hits)


def test_events_without_numbers_are_told_apart_by_their_entry(tmp_path):
    tracks = muons.read(rewritten(tmp_path, without="eventInfo"))
    assert tracks.groups.tolist() == [track["entry"] for track in expected_tracks("run3_hardware")]


@pytest.mark.parametrize("name", FILES)
def test_inspect_counts_events_and_matched_tracks(name):
    facts, selection, *_ = inspect(FILES[name])
    matched = sum(bool(track.get("muon")) for track in expected_tracks(name))
    assert facts.title == "Muon tracks" and dict(facts.rows)["events"] == "60"
    assert dict(facts.rows)["tracks"] == selection.rows[-1][1] == str(matched)


def test_the_turn_of_generated_muons_is_that_of_the_simulated_field():
    rng = np.random.default_rng(0)
    q_over_pt, eta = rng.uniform((0.01, 1.2), (0.3, 2.4), (500, 2)).astype(np.float32).T
    z_m = next(ring.middle_z_m for ring in RINGS if ring.slot == "ME2")
    (crossing,) = crossings(q_over_pt, 0 * eta, eta, {z_m}, rng)
    turn_gev = -np.radians(crossing.phi_degrees) * np.cosh(eta) / q_over_pt
    assert np.median(turn_gev[crossing.arrived]) == pytest.approx(matching.TURN_GEV, rel=0.03)
