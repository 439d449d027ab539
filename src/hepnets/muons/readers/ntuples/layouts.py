"""The branches of each kind of EMTF ntuple."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

Branches = Mapping[str, str]  # the branch that holds each of our quantities


@dataclass(frozen=True)
class MuonBranches:
    """The offline or generated muons. `eta_2` and `phi_2` are the position at station 2."""

    kind: str
    prefix: str
    branches: Branches
    in_degrees: bool
    link: Branches | None = None  # the ntuplizer's own match, among the tracks' branches

    @property
    def are_generated(self) -> bool:
        return self.kind == "generated"


@dataclass(frozen=True)
class Layout:
    """What one tree has. `muons` are in order of preference."""

    name: str
    track_prefix: str
    tracks: Branches
    hits: Branches
    event: Branches
    muons: tuple[MuonBranches, ...]


def layout_of(names: Collection[str]) -> Layout | None:
    """The layout of a tree with these branches, if it is an EMTF ntuple. It may lack some."""
    if "trk_iHit" in names and "hit_phi_int" in names:
        return _flat(names)
    stages = [stage for stage in ("emtf", "emtfUnp") if f"{stage}Track_hitref1" in names]
    with_hits = [stage for stage in stages if f"{stage}Hit_emtf_phi" in names]
    return _run3((with_hits or stages)[0], names) if stages else None


def _named(prefix: str, *same: str, **others: str) -> dict[str, str]:
    return {ours: prefix + theirs for ours, theirs in ({n: n for n in same} | others).items()}


def _present(branches: Branches, names: Collection[str]) -> dict[str, str]:
    return {ours: branch for ours, branch in branches.items() if branch in names}


def _at_stations(prefix: str, pattern: str) -> dict[str, str]:
    return {f"{x}_{n}": prefix + pattern.format(x, n) for x in ("eta", "phi") for n in (1, 2)}


_TRACK = ("pt", "eta", "phi", "mode", "endcap", "sector")
_HIT = ("station", "ring", "chamber", "pattern")
_MUON = ("pt", "eta", "phi")


def _flat(names: Collection[str]) -> Layout:
    is_2017 = "reco_St2_eta" in names
    offline = _named("reco_", *_MUON, "charge", medium="medium" if is_2017 else "ID_medium")
    offline |= _at_stations("reco_", "St{1}_{0}" if is_2017 else "{0}_St{1}")
    link = _named("trk_dR_match_", "unique", muon="iReco")
    muons = (
        MuonBranches("generated", "mu_", _named("mu_", *_MUON, "charge"), True),
        MuonBranches(
            "offline", "reco_", offline, not is_2017, link if link["muon"] in names else None
        ),
    )
    hits = _named("hit_", *_HIT, "isCSC", "isRPC", phi="phi_int", theta="theta_int", time="BX")
    return Layout(
        "flat EMTF ntuple" + " of 2017" * is_2017,
        "trk_",
        _named("trk_", *_TRACK, "charge", "mode_neighbor", "iHit", time="BX"),
        hits | _present(_named("hit_", "isGEM"), names),
        _present(_named("evt_", "event", "run", lumi="LS"), names),
        tuple(one for one in muons if one.branches["pt"] in names),
    )


def _run3(stage: str, names: Collection[str]) -> Layout:
    generated = _named("genPart_", *_MUON, "vx", "vy", charge="q")
    generated |= _present(_at_stations("genPart_", "{0}St{1}"), names)
    offline = _named("recoMuon_", *_MUON, "charge", medium="isMediumMuon")
    offline |= _at_stations("recoMuon_", "{0}St{1}")
    muons = (
        MuonBranches("generated", "genPart_", generated, False),
        MuonBranches("offline", "recoMuon_", offline, False),
    )
    references = (f"hitref{station}" for station in (1, 2, 3, 4))
    words = {"phi": "emtf_phi", "theta": "emtf_theta", "time": "bx"}
    return Layout(
        f"EMTFNtuple of Run 3, {'emulated' if stage == 'emtf' else 'hardware'} tracks",
        f"{stage}Track_",
        _named(f"{stage}Track_", *_TRACK, *references, charge="q", time="bx"),
        _named(f"{stage}Hit_", *_HIT, "type", "neighbor", **words),
        _present(_named("eventInfo_", "event", "run", "lumi"), names),
        tuple(one for one in muons if one.branches["pt"] in names),
    )
