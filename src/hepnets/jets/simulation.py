"""The physics of the generator: Pythia's settings, the clustering and the choice of jets."""

from dataclasses import dataclass

import awkward as ak
import numpy as np

from hepnets.data.geometry import wrap_phi
from hepnets.jets.jets import Jets, assemble

_EVENTS_IN_A_BATCH = 50
_NEUTRINOS = (12, 14, 16)
_DECAY_PRODUCT_STATUS = 23


@dataclass(frozen=True)
class ClassSetup:
    """The Pythia settings, jet radius and cuts that make the jets of one class."""

    name: str
    settings: tuple[str, ...]
    radius: float
    pt_gev: tuple[float, float]
    max_rapidity: float
    leading_jets: int  # how many of an event's hardest jets may be taken
    contains_top: bool = False


def _recoiling_on_z(name: str, channel: str) -> ClassSetup:
    settings = (
        f"WeakBosonAndParton:{channel} = on",
        "WeakZ0:gmZmode = 2",
        "23:onMode = off",
        "23:onIfAny = 12 14 16",
        "PhaseSpace:pTHatMin = 480",
        "PhaseSpace:pTHatMax = 600",
    )
    return ClassSetup(name, settings, 0.4, (500, 550), 1.7, leading_jets=1)


def _large_radius(name: str, *settings: str, contains_top: bool = False) -> ClassSetup:
    common = ("PartonLevel:MPI = off", "PhaseSpace:pTHatMin = 480", "PhaseSpace:pTHatMax = 750")
    return ClassSetup(name, settings + common, 0.8, (550, 650), 2.0, 2, contains_top)


PROCESSES = {
    "qg": (_recoiling_on_z("gluon", "qqbar2gmZg"), _recoiling_on_z("quark", "qg2gmZq")),
    "top": (
        _large_radius("QCD", "HardQCD:all = on"),
        _large_radius(
            "top",
            "Top:gg2ttbar = on",
            "Top:qqbar2ttbar = on",
            "24:onMode = off",
            "24:onIfAny = 1 2 3 4 5",
            contains_top=True,
        ),
    ),
}


def simulate(setup: ClassSetup, count: int, seed: int) -> Jets:
    """`count` jets from a fresh Pythia. The seed fixes them, and is part of their event numbers."""
    import pythia8mc

    pythia = pythia8mc.Pythia("", False)
    common = ("Beams:eCM = 14000", "Print:quiet = on", "Random:setSeed = on")
    settings = (*common, f"Random:seed = {seed}", *setup.settings)
    if not (all(map(pythia.readString, settings)) and pythia.init()):
        raise RuntimeError(f"Pythia refused the settings for {setup.name} jets")
    parts: list[Jets] = []
    while sum(map(len, parts)) < count:
        first_event = (seed << 20) + len(parts) * _EVENTS_IN_A_BATCH
        parts.append(_select_jets(setup, pythia.nextBatch(_EVENTS_IN_A_BATCH).prt, first_event))
    return Jets.concatenate(parts)[:count]


def _select_jets(setup: ClassSetup, record: ak.Array, first_event: int) -> Jets:
    """The jets that pass the cuts, from Pythia's records of a batch of events."""
    import fastjet

    # `generate` shows the banner once, for all workers.
    fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)  # noqa: SLF001
    visible = record.status > 0
    for neutrino in _NEUTRINOS:
        visible = visible & (abs(record.id) != neutrino)
    momenta, pdg_id = _momenta(record)[visible], record.id[visible]
    definition = fastjet.JetDefinition(fastjet.antikt_algorithm, setup.radius)
    clustering = fastjet.ClusterSequence(momenta, definition)
    low, high = setup.pt_gev
    jets, members = clustering.inclusive_jets(low), clustering.constituent_index(low)

    rank = ak.argsort(ak.argsort(jets.pt, ascending=False))
    chosen = (rank < setup.leading_jets) & (jets.pt < high)
    chosen = chosen & (abs(jets.rapidity) < setup.max_rapidity)
    if setup.contains_top:
        chosen = chosen & _contains_top(jets, record, setup.radius)
    events = np.repeat(np.arange(len(record)), ak.to_numpy(ak.sum(chosen, axis=1)))
    members = ak.flatten(members[chosen])
    particles = momenta[events][members]
    # As in EnergyFlow's files, φ runs on through the seam, so that a plain average is right.
    jet_phi = ak.flatten(jets.phi[chosen]) % (2 * np.pi)
    phi = jet_phi + wrap_phi(particles.phi - jet_phi)
    return assemble(
        "Pythia",
        particles.pt,
        particles.rapidity,
        phi,
        pdg_id[events][members],
        groups=first_event + events,
    )


def _momenta(record: ak.Array) -> ak.Array:
    import vector

    p = record.p
    return vector.zip({"px": p["px"], "py": p["py"], "pz": p["pz"], "E": p["e"]})


def _contains_top(jets: ak.Array, record: ak.Array, radius: float) -> ak.Array:
    """Whether all three quarks from one top lie within `radius` of each jet's axis."""
    decay_quark = (abs(record.status) == _DECAY_PRODUCT_STATUS) & (abs(record.id) <= 5)
    quarks = _momenta(record)[decay_quark]
    from_top = record.id[record.mother1[decay_quark]] > 0  # t or W+, against their antiparticles
    jet, quark = ak.unzip(ak.cartesian([jets, quarks], nested=True))
    inside = jet.deltaRapidityPhi(quark) < radius
    of_top = ak.sum(inside & from_top[:, np.newaxis], axis=2)
    return (of_top == 3) | (ak.sum(inside, axis=2) - of_top == 3)
