"""Writes the ntuples beside it. They are invented, and hold nothing from CMS.

uproot cannot write vectors of vectors, so this needs ROOT: run it in its own folder, with
conda-forge's root_base. The events are crowded, so that every rule of the matching is met.
"""

import math
import random
from array import array

import ROOT

EVENTS = 60
CSC, RPC, GEM = 1, 2, 3
MODES = (3, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 15, 15, 15)


def invented_event(rng, number, later):
    """`later` years have GEM hits, tracks of one hit, and hits that the ntuplizer loses."""
    muons = [invented_muon(rng) for _ in range(rng.choice((0, 1, 2, 3)))]
    if muons and rng.random() < 0.3:
        muons.append(invented_muon(rng, near=muons[0]))
    hits = [invented_hit(rng, rng.randint(1, 4), CSC, 0) for _ in range(rng.randint(0, 3))]
    aims = [muon for muon in muons for _ in range(rng.choice((0, 1, 1, 1, 2)))]
    aims += [invented_muon(rng) for _ in range(rng.choice((0, 0, 1)))]
    tracks = [invented_track(rng, aim, hits, later) for aim in aims]
    return {"number": 2**33 + 7 * number, "hits": hits, "tracks": tracks, "muons": muons}


def invented_muon(rng, near=None):
    eta = near["eta"] + 0.05 if near else rng.choice((-1, 1)) * rng.uniform(1.1, 2.5)
    phi = near["phi_2"] if near else rng.choice((rng.uniform(-3, 3), 3.13, -3.13))
    pt, charge = 2 ** rng.uniform(1, 7), rng.choice((-1, 1))
    at_vertex = math.remainder(phi + 4.2 * charge / (pt * math.cosh(eta)), math.tau)
    return {
        "pt": pt,
        "charge": charge,
        "eta": eta,
        "phi": at_vertex,
        "phi_2": phi,
        "last_station": rng.choice((2, 2, 2, 2, 1, 0)),
        "medium": int(rng.random() < 0.85),
        "vx": rng.uniform(-50, 50),
        "vy": rng.uniform(-50, 50),
    }


def invented_hit(rng, station, kind, neighbor):
    rings = {CSC: (1, 2, 3, 4) if station == 1 else (1, 2), RPC: (2, 2 + station // 3), GEM: (1,)}
    step = 4 if kind == RPC else 1
    return {
        "station": station,
        "kind": kind,
        "neighbor": neighbor,
        "ring": rng.choice(rings[kind]),
        "chamber": rng.randint(1, 18),
        "pattern": rng.randint(2, 10) if kind == CSC else -999,
        "phi": rng.randrange(88, 4950, step),
        "theta": rng.randrange(8, 125, step),
        "bx": rng.choice((0, 0, 0, -1, 1)),
    }


def invented_track(rng, muon, hits, later):
    mode = 1 if later and rng.random() < 0.05 else rng.choice(MODES)
    neighbor_mode = rng.choice((0, 0, 0, 0, mode & 8, mode))
    indices = []
    for station in (station for station in (1, 2, 3, 4) if mode & 16 >> station):
        kinds = [GEM] * (later and station == 1 and rng.random() < 0.3)
        for kind in [*kinds, RPC if rng.random() < 0.15 else CSC]:
            indices.append(len(hits))
            hits.append(invented_hit(rng, station, kind, int(bool(neighbor_mode & 16 >> station))))
    return {
        "pt": rng.randint(2, 510) / 2,
        "charge": rng.choice((-1, 1)),
        "eta": muon["eta"] + rng.gauss(0, 0.07),
        "phi": math.degrees(math.remainder(muon["phi_2"] + rng.gauss(0, 0.07), math.tau)),
        "endcap": 1 if muon["eta"] > 0 else -1,
        "sector": rng.randint(1, 6),
        "bx": rng.choice((0, 0, 0, 0, 0, -1, 2)),
        "mode": mode,
        "mode_neighbor": neighbor_mode,
        "hits": indices[: -1 if later and rng.random() < 0.08 else None],
    }


def vectors(prefix, kind, objects, *same, **others):
    """Branches by name: their C++ type and their value. `others` name a key, or compute a value."""
    getters = {name: name for name in same} | others
    return {
        prefix + name: (f"vector<{kind}>", [get(o) if callable(get) else o[get] for o in objects])
        for name, get in getters.items()
    }


def at_stations(pattern, angle, failed):
    def of(station, value):
        return lambda muon: value(muon) if muon["last_station"] >= station else failed

    values = {"eta": lambda muon: muon["eta"], "phi": lambda muon: angle(muon["phi_2"])}
    return {pattern.format(x, n): of(n, value) for x, value in values.items() for n in (1, 2)}


def is_kind(kind):
    return lambda hit: int(hit["kind"] == kind)


def flat(event):
    hits, tracks = event["hits"], event["tracks"]
    words = {"phi_int": "phi", "theta_int": "theta", "BX": "bx"}
    kinds = {"isCSC": is_kind(CSC), "isRPC": is_kind(RPC)}
    return {
        "evt_event": ("L", event["number"]),
        "evt_run": ("I", 306_092),
        "evt_LS": ("I", 12),
        "nTracks": ("I", len(tracks)),
        **vectors("hit_", "int", hits, "station", "ring", "chamber", "pattern", **words, **kinds),
        **vectors("trk_", "float", tracks, "pt", "eta", "phi"),
        **vectors("trk_", "int", tracks, "charge", "endcap", "sector", BX="bx"),
        **vectors("trk_", "int", tracks, "mode", "mode_neighbor", nHits=lambda t: len(t["hits"])),
        **vectors("trk_", "vector<int>", tracks, iHit="hits"),
        **vectors("reco_", "float", event["muons"], "pt", "eta", "phi"),
        **vectors("reco_", "int", event["muons"], "charge"),
    }


def flat_2017(event):
    muons = event["muons"]
    return {
        **flat(event),
        **vectors("reco_", "int", muons, "medium"),
        **vectors("reco_", "float", muons, **at_stations("St{1}_{0}", float, -9999)),
    }


def flat_2018(event, generated=False):
    def link(track):
        near = [i for i, muon in enumerate(muons) if abs(muon["eta"] - track["eta"]) < 0.1]
        return near[0] if near else -999

    def is_unique(track):
        return int(link(track) >= 0 and [link(t) for t in tracks].count(link(track)) == 1)

    muons, tracks, in_degrees = event["muons"], event["tracks"], lambda m: math.degrees(m["phi"])
    stations = at_stations("{0}_St{1}", math.degrees, -999)
    return {
        **flat(event),
        **vectors("hit_", "int", event["hits"], isGEM=is_kind(GEM)),
        **vectors("trk_dR_match_", "int", tracks, iReco=link, unique=is_unique),
        **vectors("reco_", "int", muons, ID_medium="medium"),
        **vectors("reco_", "float", muons, phi=in_degrees, **stations),
        **vectors("mu_", "float", muons * generated, "pt", "eta", phi=in_degrees),
        **vectors("mu_", "int", muons * generated, "charge"),
    }


def run3(event, stage="emtf", generated=False):
    def reference(station):
        return lambda track: [-1, *(i for i in track["hits"] if hits[i]["station"] == station)][-1]

    hits, tracks, muons = event["hits"], event["tracks"], event["muons"]
    hit, track, stations = f"{stage}Hit_", f"{stage}Track_", at_stations("{0}St{1}", float, -9999)
    return {
        **vectors("eventInfo_", "unsigned long", [event], event="number"),
        **vectors(hit, "short", hits, "station", "ring", "chamber", "pattern", "neighbor", "bx"),
        **vectors(hit, "short", hits, type="kind"),
        **vectors(hit, "int", hits, emtf_phi="phi", emtf_theta="theta"),
        **vectors(track, "float", tracks, "pt", "eta", "phi"),
        **vectors(track, "float", [], "invpt_prompt"),  # booked, and never filled
        **vectors(track, "short", tracks, "mode", "endcap", "sector", "bx", q="charge"),
        **vectors(track, "int", tracks, **{f"hitref{n}": reference(n) for n in (1, 2, 3, 4)}),
        **vectors("recoMuon_", "float", muons, "pt", "eta", "phi", **stations),
        **vectors("recoMuon_", "int", muons, "charge"),
        **vectors("recoMuon_", "bool", muons, isMediumMuon="medium"),
        **vectors("genPart_", "float", muons * generated, "pt", "eta", "phi", "vx", "vy"),
        **vectors("genPart_", "float", muons * generated, **stations),
        **vectors("genPart_", "short", muons * generated, q="charge"),
    }


def write(path, folder, entries, entries_in_a_basket=25):
    with ROOT.TFile(path, "RECREATE") as file:
        file.mkdir(folder).cd()
        tree, held = ROOT.TTree("tree", ""), {}
        tree.SetAutoFlush(entries_in_a_basket)
        for entry in entries:
            for name, (kind, value) in entry.items():
                if name not in held and kind.startswith("vector"):
                    held[name] = getattr(ROOT.std, kind)()
                    tree.Branch(name, held[name])
                elif name not in held:
                    held[name] = array({"I": "i", "L": "q"}[kind], [0])
                    tree.Branch(name, held[name], f"{name}/{kind}")
                if kind.startswith("vector"):
                    held[name].clear()
                    for item in value:
                        held[name].push_back(item)
                else:
                    held[name][0] = value
            tree.Fill()
        file.Write()


FILES = {
    "flat_2017": ("ntuple", flat_2017),
    "flat_2018": ("FlatNtupleData", flat_2018),
    "flat_2018_generated": ("FlatNtupleMC", lambda event: flat_2018(event, generated=True)),
    "run3_hardware": ("EMTFNtuple", lambda event: run3(event, "emtfUnp")),
    "run3_generated": ("EMTFNtuple", lambda event: run3(event, generated=True)),
}

if __name__ == "__main__":
    for seed, (name, (folder, branches)) in enumerate(FILES.items()):
        rng = random.Random(seed)
        events = [invented_event(rng, number, name != "flat_2017") for number in range(EVENTS)]
        write(f"{name}.root", folder, map(branches, events))
