"""Taggers and muon networks, on other rows and sizes than those of the export's own check."""

from dataclasses import replace

import keras
import numpy as np
import pytest

from hepnets import InputError
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.taggers import MODELS, Tagger
from hepnets.muons import models, simulate
from hepnets.muons.tracks import MASK, MISSING_HIT


@pytest.fixture(scope="module")
def jets():
    return read(DEMO_SAMPLE)[-64:]


@pytest.fixture(scope="module")
def tracks():
    return simulate(100, seed=1)


def tagger(model, jets, **settings):
    keras.utils.set_random_seed(0)
    built = Tagger.build(model, jets, **settings)
    shake(built.network)
    return built


def muon_model(model, tracks, **settings):
    """With a pT head that clears the clip at 1 GeV, as after training."""
    keras.utils.set_random_seed(0)
    built = models.build(model, tracks, settings)
    for network in getattr(built, "members", {model: built}).values():
        shake(network.model)
        if "pt_head" in network.model.output:
            head = network.model.get_layer("pt_head")
            head.set_weights([10 * head.kernel.numpy(), np.array([30.0])])
    return built


def shake(model):
    """Biases and a tagger's output layer start at zero, which would hide any mistake."""
    generator = np.random.default_rng(0)
    model.set_weights([w + generator.normal(0, 0.03, w.shape) for w in model.get_weights()])


def assert_same(results, expected):
    assert results.keys() == expected.keys()
    for name, values in expected.items():
        assert np.nanstd(values) > 1e-3
        np.testing.assert_allclose(results[name], values, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_every_tagger(exported, jets, model):
    built = tagger(model, jets)
    run = exported(built)
    assert_same(run(**built.inputs.batches(jets)(slice(None))), built.predict(jets))
    assert jets.class_names[1] in run.outputs["score_1"]["description"]


def test_a_tagger_takes_raw_particles_and_further_features(exported, jets, tmp_path):
    generator = np.random.default_rng(0)
    jets = replace(
        jets,
        particle_features={"d0": generator.normal(size=len(jets.pt_gev)).astype(np.float32)},
        jet_features={"pileup": generator.uniform(0, 60, len(jets)).astype(np.float32)},
        targets={"mass": generator.uniform(50, 200, len(jets))},
        labels=None,
    )
    built = tagger("flow", jets, context_layers=1)
    run = exported(built)
    described = run.inputs["particles"]
    assert described["columns"] == ["pt_gev", "rapidity", "phi", "particle_type", "d0"]
    assert described["units"][:3] == ["GeV", "", "rad"]
    columns = [
        jets.pt_gev,
        jets.rapidity,
        jets.phi,
        jets.particle_type,
        jets.particle_features["d0"],
    ]
    particles, pileup = jets.pad(columns)[:, ::-1], jets.jet_features["pileup"][:, None]
    assert_same(run(particles=particles, jet=pileup), built.predict(jets))

    vectors = np.load(tmp_path / "model.vectors.npz")
    assert not vectors["particles"][0].any()
    no_slots = run(particles=vectors["particles"][:1, :0], jet=vectors["jet"][:1])
    np.testing.assert_allclose(no_slots["predicted_mass"], vectors["predicted_mass"][:1], 1e-5)


def test_a_decorrelated_tagger_with_vertices_and_a_target(exported):
    generator, jets = np.random.default_rng(0), read(DEMO_SAMPLE)[:600]
    counts = generator.integers(0, 4, len(jets))
    masses = np.float32(generator.exponential(size=counts.sum()).round())  # many are 0
    msd = np.float32(generator.normal(50, 40, len(jets)).clip(min=-1))
    jets = replace(
        jets,
        collection_offsets={"SV": np.r_[0, counts.cumsum()]},
        collection_features={"SV.mass": masses},
        spectators={"msd": msd},
        targets={"mass": generator.uniform(50, 200, len(jets))},
    )
    built = tagger("flow", jets, decorrelate="msd")
    run, expected = exported(built), built.predict(jets)
    assert run.inputs["SV"]["columns"] == ["present", "SV.mass"]
    assert run.inputs["spectators"]["columns"] == ["msd"]
    vertices = np.zeros((len(jets), 3, 2))
    vertices[np.arange(3) < counts[:, None]] = np.c_[np.ones(len(masses)), masses]
    particles = jets.pad([jets.pt_gev, jets.rapidity, jets.phi, jets.particle_type])
    assert_same(run(particles=particles, SV=vertices[:, ::-1], spectators=msd[:, None]), expected)

    rows = counts == 0
    no_slots = run(particles=particles[rows], SV=vertices[rows, :0], spectators=msd[rows, None])
    np.testing.assert_allclose(no_slots["score_1"], expected["score_1"][rows], atol=1e-5)


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("compact", {"slots": "all"}),
        ("gnn-features", {"conv": "gatv2", "edges": "0-1 0>2 2>6"}),
        ("gnn-multitask", {"conv": "supergat", "phi": "relative"}),
        ("gnn", {"conv": "egconv", "target": "inverse-pt"}),
        ("fusion-features", {"edges": "0>1 0>2 0>3"}),
        ("fusion-decision", {}),  # which is made of fcnn, cnn and gnn
    ],
)
def test_every_muon_network(exported, tracks, model, settings):
    built = muon_model(model, tracks, **settings)
    run = exported(built)
    hits = tracks.slot_hits(run.inputs["hits"]["shape"][1])
    assert_same(run(hits, tracks.road), built.predict(tracks))


def test_missing_stations(exported, tracks, tmp_path):
    built = muon_model("compact", tracks)
    run = exported(built)
    assert list(run.outputs) == ["pt", "pt_low", "pt_high", "charge"]
    assert run.outputs["pt"]["unit"] == "GeV"
    assert run.inputs["hits"]["columns"][MASK] == "mask"

    hits = tracks.slot_hits(5).copy()
    hits[..., :MASK][hits[..., MASK] == 1] = 1234
    assert_same(run(hits), built.predict(tracks))
    hits[:, 1:] = MISSING_HIT  # the simulator keeps no track with a single station
    assert all(np.isnan(column).all() for column in run(hits).values())

    tested = np.load(tmp_path / "model.vectors.npz")["hits"][..., MASK]
    assert len(np.unique(tested, axis=0)) == 32


def test_own_examples_become_the_test_vectors(exported, jets, tracks, tmp_path):
    built = tagger("linear", jets)
    exported(built, examples=jets)
    scores = np.load(tmp_path / "model.vectors.npz")["score_1"]
    np.testing.assert_array_equal(scores, built.predict(jets)["score_1"])
    with pytest.raises(InputError, match="must be Jets"):
        exported(built, examples=tracks)


def test_bdt_is_refused_with_the_reason(exported, tracks):
    with pytest.raises(InputError, match=r"bdt is not exported.*XGBoost"):
        exported(models.build("bdt", tracks))


@pytest.mark.parametrize("model", ["flow", "efn"])
def test_the_graph_keeps_the_hardest_particles_as_the_reader_did(exported, jets, model):
    tied = replace(jets, pt_gev=np.ceil(jets.pt_gev / 5))
    built = tagger(model, tied.hardest(7))
    run = exported(built)
    assert run.inputs["particles"]["max_particles"] == 7
    columns = [getattr(tied, name) for name in run.inputs["particles"]["columns"]]
    expected = built.predict(tied.hardest(7))
    assert_same(run(tied.pad(columns)), expected)
    assert_same(built.predict(tied), expected)
    few = tied.hardest(3)
    padded = few.pad([getattr(few, name) for name in run.inputs["particles"]["columns"]])
    assert_same(run(padded), built.predict(few))


def test_observables_are_said_to_be_of_the_hardest_particles(exported, jets):
    described = exported(tagger("linear", jets.hardest(7))).inputs["jet"]
    assert described["max_particles"] == 7
    assert "7 particles of highest pT" in described["description"]


def test_the_metadata_says_how_the_reader_converted_a_column(exported, jets):
    formula = "10 * PFCands_d0 if PFCands_d0Err >= 0 else 0"
    detector = np.where(np.isin(abs(jets.pdg_id), (321, 2212)), 211, jets.pdg_id)
    jets = replace(
        jets,
        pdg_id=detector,
        identity="pdg_id",
        particle_features={"d0val": jets.rapidity},
        formulas=(("d0val", "mm", formula),),
    )
    described = exported(tagger("flow", jets)).inputs["particles"]
    assert (described["units"][-1], described["formulas"]["d0val"]) == ("mm", [formula])
    assert set(described["pdg_ids_in_training"]) == set(detector.tolist())
