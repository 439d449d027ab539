"""The known file layouts, and the mapping of each."""

from hepnets.jets.labels import GLUON_QUARK, QCD_TOP
from hepnets.jets.particles import TRACK_FEATURES, TYPE_FLAGS
from hepnets.jets.readers import cms, delphes
from hepnets.jets.readers.column_map import ColumnMap
from hepnets.jets.readers.jet_layout import JetLayout
from hepnets.jets.readers.stores import ColumnStore

_JETCLASS_FLAGS = "charge isPhoton isNeutralHadron isChargedHadron isElectron isMuon"


def recognise(store: ColumnStore, collection: str | None = None) -> JetLayout | None:
    of_jets = _energyflow(store) or _top(store) or _atlas(store) or _jetclass(store)
    return of_jets or cms.layout(store, collection) or delphes.layout(store, collection)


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


def _atlas(store: ColumnStore) -> JetLayout | None:
    ends = {"pt": "pt", "eta": "eta", "phi": "phi", "energy": "E"}
    particles = {role: f"fjet_clus_{end}" for role, end in ends.items()}
    if len(_present(store, *particles.values())) < len(particles):
        return None
    mapping = ColumnMap(
        particles,
        {"taste": "fjet_clus_taste"} if store.has("fjet_clus_taste") else {},
        label=_present(store, "labels"),
        weight=next(iter(_present(store, "training_weights", "weights")), None),
        event=next(iter(_present(store, "EventInfo_mcEventNumber")), None),
        unit="MeV",
    )
    return JetLayout("ATLAS top tagging", store, mapping, QCD_TOP)


def _jetclass(store: ColumnStore) -> JetLayout | None:
    particles = {role: f"part_{role}" for role in ("px", "py", "pz", "energy")}
    if len(_present(store, *particles.values())) < len(particles):
        return None
    flags = _present(store, *(f"part_{flag}" for flag in _JETCLASS_FLAGS.split()))
    if len(flags) == len(TYPE_FLAGS):
        particles |= dict(zip(TYPE_FLAGS, flags, strict=True))
    features = {name: f"part_{name}" for name in TRACK_FEATURES if f"part_{name}" in store.names}
    one_hot = [name for name in store.names if name.startswith("label_")]
    one_hot.sort(key=lambda name: name != "label_QCD")
    label = tuple(one_hot) or _present(store, "jet_label")
    names = tuple(name.removeprefix("label_") for name in one_hot) if len(one_hot) > 1 else ()
    mapping = ColumnMap(
        particles, features, label=label or _present(store, "label"), class_names=names
    )
    if mapping.label == ("label",) and not features:
        return _converted_by_part(store, mapping)
    in_mm = {column: ("mm", column) for column in features.values()}
    return JetLayout("JetClass", store, mapping, conversions=in_mm)


def _converted_by_part(store: ColumnStore, mapping: ColumnMap) -> JetLayout:
    """The top and quark/gluon sets as the Particle Transformer's repository converts them."""
    codes = {"pdg_id": "part_pid"} if store.has("part_pid") else {}
    # Of the two, only the quark/gluon set has identities.
    names = GLUON_QUARK if codes else () if "charge" in mapping.particles else QCD_TOP
    mapping = ColumnMap(mapping.particles | codes, label=("label",))
    return JetLayout("Particle Transformer", store, mapping, names)
