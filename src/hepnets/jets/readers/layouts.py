"""The known file layouts (EnergyFlow, top tagging, JetClass, PFNano), and the mapping of each."""

from dataclasses import dataclass, field

from hepnets.errors import InputError
from hepnets.jets.labels import GLUON_QUARK, QCD_TOP
from hepnets.jets.particles import TYPE_FLAGS
from hepnets.jets.readers import pfnano
from hepnets.jets.readers.mapping import ColumnMap
from hepnets.jets.readers.stores import ColumnStore

_JETCLASS_FLAGS = "charge isPhoton isNeutralHadron isChargedHadron isElectron isMuon"
_TRACK_FEATURES = ("d0val", "d0err", "dzval", "dzerr")


@dataclass(frozen=True)
class JetLayout:
    """A table of an open file, and what its columns mean."""

    name: str
    store: ColumnStore
    mapping: ColumnMap
    binary_names: tuple[str, ...] = ()  # the classes 0 and 1, if the file has no other labels
    collection: str | None = None  # which of PFNano's jets are read: "FatJet" or "Jet"
    # For columns whose unit is known, or which the store converts: the unit, and a formula.
    conversions: dict[str, tuple[str, str]] = field(default_factory=dict)


def recognise(store: ColumnStore, collection: str | None = None) -> JetLayout | None:
    return _energyflow(store) or _top(store) or _jetclass(store) or _pfnano(store, collection)


def _present(store: ColumnStore, *names: str) -> tuple[str, ...]:
    return tuple(name for name in names if name in store.names)


def _energyflow(store: ColumnStore) -> JetLayout | None:
    if store.format != "NumPy" or "X" not in store.names:
        return None
    shape = store.preview("X").shape
    if len(shape) != 3 or shape[2] not in (3, 4):
        return None
    roles = ("pt", "rapidity", "phi", "pdg_id")[: shape[2]]
    names = []
    if "class_names" in store.names:
        chunks = store.read(["class_names"])
        names = [name for chunk in chunks for name in chunk["class_names"].astype(str).tolist()]
    particles = {role: f"X[{index}]" for index, role in enumerate(roles)}
    mapping = ColumnMap(particles, label=_present(store, "y"), class_names=tuple(names))
    return JetLayout("EnergyFlow", store, mapping, GLUON_QUARK)


def _top(store: ColumnStore) -> JetLayout | None:
    if len(_present(store, "E_0", "PX_0", "PY_0", "PZ_0")) < 4:
        return None
    particles = {"px": "PX_{i}", "py": "PY_{i}", "pz": "PZ_{i}", "energy": "E_{i}"}
    mapping = ColumnMap(particles, label=_present(store, "is_signal_new"), class_names=QCD_TOP)
    return JetLayout("top tagging", store, mapping)


def _jetclass(store: ColumnStore) -> JetLayout | None:
    particles = {role: f"part_{role}" for role in ("px", "py", "pz", "energy")}
    if len(_present(store, *particles.values())) < len(particles):
        return None
    flags = _present(store, *(f"part_{flag}" for flag in _JETCLASS_FLAGS.split()))
    if len(flags) == len(TYPE_FLAGS):
        particles |= dict(zip(TYPE_FLAGS, flags, strict=True))
    features = {name: f"part_{name}" for name in _TRACK_FEATURES if f"part_{name}" in store.names}
    one_hot = [name for name in store.names if name.startswith("label_")]
    one_hot.sort(key=lambda name: name != "label_QCD")
    label = tuple(one_hot) or _present(store, "jet_label")
    names = tuple(name.removeprefix("label_") for name in one_hot) if len(one_hot) > 1 else ()
    mapping = ColumnMap(particles, features, label=label, class_names=names)
    in_mm = {column: ("mm", column) for column in features.values()}
    return JetLayout("JetClass", store, mapping, conversions=in_mm)


def _pfnano(store: ColumnStore, collection: str | None) -> JetLayout | None:
    found = [name for name in pfnano.COLLECTIONS if f"{name}PFCands_jetIdx" in store.names]
    if not found:
        return None
    if collection not in (None, *found):
        raise InputError(
            f"{store.path}: has constituents for {' and '.join(found)}, not for {collection!r}"
        )
    collection = collection or found[0]
    particles = {role: f"PFCands_{role}" for role in ("pt", "eta", "phi", "mass")}
    if "PFCands_pdgId" in store.names:
        particles["pdg_id"] = "PFCands_pdgId"
    columns = (*pfnano.TRACK_COLUMNS, "PFCands_puppiWeight")
    named = zip((*_TRACK_FEATURES, "puppi_weight"), columns, strict=True)
    features = {name: column for name, column in named if column in store.names}
    return JetLayout(
        f"CMS PFNano, {collection}",
        pfnano.joined(store, collection),
        ColumnMap(particles, features),
        collection=collection,
        conversions=pfnano.conversions(store),
    )
