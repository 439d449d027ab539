from dataclasses import fields

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from hepnets import InputError, jets, muons
from hepnets.archs import PFN
from hepnets.data import blocks
from hepnets.jets.features import centred
from hepnets.jets.taggers import Tagger
from hepnets.muons import models
from hepnets.training.protocols import TrainingOptions
from hepnets.training.streams import pages, spool

QUIET = TrainingOptions(epochs=3, progress=False)


@pytest.fixture(autouse=True)
def small_blocks_and_windows(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 200_000)
    monkeypatch.setattr(spool, "_WINDOW_BYTES", 400_000)
    monkeypatch.setattr(pages, "PAGE_ROWS", 16)


@pytest.fixture(scope="module")
def jet_files(tmp_path_factory):
    """One class a file, whose labels are bare numbers."""
    folder, sample = tmp_path_factory.mktemp("jets"), np.load(jets.DEMO_SAMPLE)
    for label in (0, 1):
        x = sample["X"][sample["y"] == label][: 900 + 300 * label]
        np.savez(folder / f"{label}.npz", X=x, y=np.full(len(x), 5 + label))
    return folder / "*.npz"


@pytest.fixture(scope="module")
def track_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks")
    for seed, name in enumerate(["a.npz", "b.csv", "c.npz"]):
        muons.write(muons.simulate(1500, seed=seed), folder / name)
    return folder / "*"


def assert_same(found, expected):
    for field in fields(expected):
        one, other = getattr(found, field.name), getattr(expected, field.name)
        assert_equal(*((vars(one), vars(other)) if field.name == "origins" else (one, other)))


def test_a_stream_gives_what_reading_does(jet_files, track_files):
    for task, files in ((jets, jet_files), (muons, track_files)):
        stream, whole = task.stream(files), task.read(files)
        assert len(list(stream)) > 3
        assert_same(stream.load(), whole)
        assert_same(stream.stored().load(), whole)
        rows = np.random.default_rng(0).integers(len(whole), size=(3, 2))
        data, places = stream.stored().fetch(rows)
        assert len(data) < len(whole)
        assert_same(data[places.ravel()], whole[rows.ravel()])


def test_label_numbers_mean_the_same_in_every_block(jet_files):
    labels = np.concatenate([block.labels for block in jets.stream(jet_files)])
    assert_array_equal(labels, np.repeat([0, 1], [900, 1200]))


def test_files_that_do_not_match_are_named(jet_files, tmp_path):
    np.savez(tmp_path / "bare.npz", X=np.ones((5, 2, 3)), y=np.full(5, 5))
    stream = jets.stream([jet_files, tmp_path / "bare.npz"])
    for use in (stream.load, stream.stored):
        with pytest.raises(InputError, match=r"bare\.npz: lacks pdg_id"):
            use()


def test_scratch_files_have_no_names(jet_files, tmp_path):
    stored = jets.stream(jet_files, scratch=tmp_path).stored()
    assert (stored.count, list(tmp_path.iterdir())) == (2100, [])


def test_a_sample_has_every_kind_of_row(track_files):
    stored = muons.stream(track_files).stored()
    sample = stored.sample(10, kinds=lambda tracks: tracks.combination)
    assert len(sample) < 45
    assert set(sample.combination) == set(stored.load().combination)


@pytest.mark.parametrize(("model", "settings"), [("flow", {}), ("dnn", {"reweight_pt": True})])
def test_a_tagger_learns_from_files_of_one_class_each(jet_files, model, settings):
    train, validation, test = jets.stream(jet_files).split(test=0.2)
    assert train.window_rows < train.count / 2
    tagger = Tagger.build(model, train, **settings)
    tagger.fit(train, validation, TrainingOptions(epochs=4, batch_size=64, progress=False))
    assert tagger.evaluate(test)["auc"] > 0.8
    assert_allclose(
        tagger.predict(test)["score_1"], tagger.predict(test.load())["score_1"], atol=1e-5
    )


def test_an_architecture_fits_evaluates_and_predicts_a_stream(jet_files):
    seen = []

    def arrays(block):
        seen.append(block)
        return block.pad(centred(block), slots=160), block.labels

    stream, whole = jets.stream(jet_files), jets.read(jet_files)
    pfn = PFN(input_dim=3, Phi_sizes=(8,), F_sizes=(8,), summary=False)
    with pytest.raises(InputError, match=r"stream\.map"):
        pfn.fit(stream)
    pfn.fit(stream.map(arrays), validation_data=arrays(whole[::9]), batch_size=100, verbose=0)
    epoch = jets.Jets.concatenate(seen[-21:])
    assert len({epoch.origins.name(index) for index in range(len(epoch))}) == len(whole)
    assert all(0.2 < batch.labels.mean() < 0.9 for batch in seen[-21:])

    x, y = arrays(whole)
    assert_allclose(pfn.predict(stream.map(arrays)), pfn.predict(x), atol=1e-5)
    streamed = pfn.evaluate(stream.map(arrays), batch_size=400, verbose=0)
    assert streamed == pytest.approx(pfn.evaluate(x, y, verbose=0), abs=1e-3)


def test_targets_are_scaled_by_all_rows(tmp_path):
    mass = np.arange(3000.0) ** 2
    np.savez(tmp_path / "jets.npz", X=np.ones((3000, 20, 3)), mass=mass)
    objective = Tagger.build("linear", jets.stream(tmp_path / "jets.npz", target="mass")).objective
    assert [*objective.means, *objective.spreads] == pytest.approx([mass.mean(), mass.std()])


def test_the_size_of_the_blocks_does_not_change_a_training(track_files, monkeypatch):
    def predicted():
        keras.utils.set_random_seed(0)
        train, validation, _ = muons.stream(track_files).split()
        network = models.build("compact", train)
        network.fit(train, validation, QUIET)
        return network.predict(muons.stream(track_files))["pt"]

    first = predicted()
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 37_000)
    assert_array_equal(predicted(), first)
    assert np.isfinite(first).mean() > 0.99
