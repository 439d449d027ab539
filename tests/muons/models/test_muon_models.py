from dataclasses import replace

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hepnets.errors import InputError
from hepnets.muons import models, read, simulate, write
from hepnets.muons.tracks import MASK, MISSING_HIT, PHI
from hepnets.training.protocols import TrainingOptions

TRACKS = simulate(24_000, seed=5)
ALL_FOUR, NO_ME4 = 0b11101, 0b01101
TRAIN, TEST = TRACKS[:20_000], TRACKS[20_000:]
TRAIN = TRAIN[TRAIN.combination != NO_ME4]
FEW = TRAIN[:64]


def options(**chosen):
    return TrainingOptions(progress=False, **chosen)


def reloaded(predictor, folder):
    predictor.save(folder)
    return models.load(predictor.kind, folder)


@pytest.fixture(scope="module")
def trained():
    keras.utils.set_random_seed(0)
    predictors = {name: models.build(name, TRAIN) for name in ("compact", "bdt")}
    for predictor in predictors.values():
        predictor.fit(TRAIN[2000:], TRAIN[:2000], options(epochs=12, batch_size=128))
    return predictors


@pytest.mark.parametrize("name", ["compact", "bdt"])
def test_it_measures_pt_and_refuses_to_guess(trained, name):
    columns = trained[name].predict(replace(TEST, truth=None))
    unseen = ~np.isin(TEST.combination, TRAIN.combination)
    assert unseen[TEST.combination == NO_ME4].all() and unseen.any()
    for values in columns.values():
        assert_array_equal(np.isnan(values), unseen)
    assert np.nanmedian(np.abs(columns["pt"] / TEST.pt_gev - 1)) < 0.13


def test_compact_s_interval_and_charge_hold(trained):
    seen = TEST[np.isin(TEST.combination, TRAIN.combination)]
    columns = trained["compact"].predict(seen)
    low, pt, high = (columns[name] for name in ("pt_low", "pt", "pt_high"))
    assert ((low <= pt) & (pt <= high)).all()
    assert np.mean((low < seen.pt_gev) & (seen.pt_gev < high)) == pytest.approx(0.68, abs=0.04)
    assert np.mean(columns["charge"] == np.sign(seen.q_over_pt)) > 0.97
    assert trained["compact"].count_params() <= 12_000


@pytest.mark.parametrize("name", ["compact", "bdt"])
def test_a_saved_model_gives_the_same_on_the_other_file_format(trained, name, tmp_path):
    complete = TEST[TEST.combination == ALL_FOUR]
    write(complete, tmp_path / "table.csv")
    expected = trained[name].predict(complete)["pt"]
    loaded, table = reloaded(trained[name], tmp_path), read(tmp_path / "table.csv")
    assert_allclose(loaded.predict(table)["pt"], expected, rtol=1e-4)
    assert_allclose(loaded.predict(table[:1])["pt"], expected[:1], rtol=1e-4)
    assert loaded.predict(table[:0])["pt"].shape == (0,)


@pytest.mark.usefixtures("few_trees")
def test_the_forests_cope_with_tracks_of_one_hit_or_none():
    hits = FEW.hits.copy()
    hits[:8, :4] = hits[:4] = MISSING_HIT
    sparse = replace(FEW, hits=hits)[:8]
    forests = models.build("bdt", sparse)
    forests.fit(sparse, FEW, options())
    assert np.isfinite(forests.predict(sparse)["pt"]).all()


def test_all_slots_refuses_tracks_without_them():
    with pytest.raises(InputError, match="no RPC, GEM or ME0 hits"):
        models.build("compact", FEW, {"slots": "all"}).predict(replace(FEW, hits=FEW.hits[:, :5]))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gnn-features", {"conv": "egconv", "target": "inverse-pt", "phi": "absolute"}),
        ("fusion-features", {"edges": [[0, 1], [0, 3]]}),
    ],
)
def test_study_networks_survive_saving(name, settings, tmp_path):
    network = models.build(name, FEW, settings)
    loaded = reloaded(network, tmp_path)
    assert loaded.settings == models.settings(name) | settings
    inputs = {"hits": FEW.slot_hits(5)}
    before, after = (n.model.predict_on_batch(inputs) for n in (network, loaded))
    for output, values in before.items():
        assert np.isfinite(values).all()
        assert_array_equal(after[output], values)


def test_by_default_the_study_s_networks_do_not_care_where_in_the_sector_a_track_is():
    assert {models.settings(name).get("phi") for name in models.MODELS} == {"relative", None}
    hits = FEW.slot_hits(5)
    turned = hits.copy()
    turned[:, :, PHI] += 600 * (1 - hits[:, :, MASK])
    model = models.build("gnn", FEW, {"conv": "egconv"}).model
    assert_array_equal(*(model.predict_on_batch({"hits": h})["pt_head"] for h in (hits, turned)))


def test_the_loss_weights_weigh_the_two_heads():
    weights = {"pt_weight": 2.0, "inverse_pt_weight": 30.0}
    network = models.build("gnn-multitask", FEW, {"conv": "egconv", **weights})
    history = network.fit(FEW, FEW, options(epochs=1))
    parts = 2 * history["pt_head_loss"][0] + 30 * history["inverse_pt_head_loss"][0]
    assert history["loss"][0] == pytest.approx(parts, rel=1e-5)


def test_decision_fusion_trains_only_the_members_it_lacks(tmp_path):
    shared = {"target": "inverse-pt"}
    given = {
        "fcnn": models.build("fcnn", FEW),  # another target, so of no use
        "cnn": models.build("cnn", FEW, shared),
        "gnn:conv=egconv": models.build("gnn", FEW, shared | {"conv": "egconv"}),
    }
    fusion = models.build("fusion-decision", FEW, shared | {"conv": "egconv"}, given)
    assert fusion.members["cnn"] is given["cnn"]
    assert fusion.members["gnn"] is given["gnn:conv=egconv"]
    history = fusion.fit(FEW, FEW, options(epochs=1))
    assert {curve.partition("_")[0] for curve in history} == {"fcnn"}
    mean = sum(member.predict(FEW)["pt"] for member in fusion.members.values()) / 3
    assert_allclose(reloaded(fusion, tmp_path).predict(FEW)["pt"], mean, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("gnnn", {}, "did you mean 'gnn'"),
        ("bdt", {"conv": "mpl"}, "unknown setting of bdt 'conv'"),
        ("gnn", {"conv": "gat"}, "did you mean 'gatv2'"),
        ("gnn", {"edges": "0-4"}, "outside the nodes 0 to 3"),
        ("fcnn", {"target": "1/pt"}, "unknown target"),
        ("fcnn", {"learning_rate": "fast"}, "learning_rate must be a positive number"),
        ("compact", {"slots": "rpc"}, "unknown slots"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(InputError, match=message):
        models.build(name, FEW, settings)


@pytest.mark.parametrize(("name", "file"), [("compact", "model.keras"), ("bdt", "forests.json")])
def test_a_damaged_file_is_named(trained, name, file, tmp_path):
    trained[name].save(tmp_path)
    (tmp_path / file).write_text("{}")
    with pytest.raises(InputError, match=file):
        models.load(trained[name].kind, tmp_path)
