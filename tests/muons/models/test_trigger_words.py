"""Models on the Run-2 detector: stand-ins, the kind of words, dxy, and `align`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hepnets import InputError, workflows
from hepnets.cli import main
from hepnets.muons import models, simulate, write
from hepnets.muons.alignment.offsets import SHAPE, Alignment
from hepnets.muons.models import aligning, lessons
from hepnets.muons.stand_ins import station_hits
from hepnets.muons.tracks import MASK, MISSING_HIT, PHI
from hepnets.workflows import TrainingOptions

TRACKS = simulate(30_000, seed=1, pt_range=(8, 200), detector="run2")
FEW, STUDY = TRACKS[:400], simulate(400, seed=1)
TERMS = np.zeros(SHAPE)
TERMS[0, :2], TERMS[1, :2] = [5, 6, 0], [-4, 0, 7]
REAL = Alignment(TERMS).imposed(simulate(4000, seed=2, pt_range=(25, 50), detector="run2"))
MATCHED, OTHERS = REAL[:600], REAL[600:]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    options = TrainingOptions(epochs=8, batch_size=128, progress=False)
    return workflows.train("muons", TRACKS, tmp_path_factory.mktemp("run"), options=options)


@pytest.fixture(scope="module")
def aligned(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aligned")
    write(MATCHED, folder / "matched.npz")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(aligning, "_CUT_TRACKS", 20_000)
        main(["muons", "align", str(run.folder), f"{folder}/matched.npz", f"--out={folder}/run"])
    assert not stop.value.code
    return workflows.open_run(folder / "run")


def width_and_coverage(model):
    columns, true_gev = model.predict(OTHERS), OTHERS.pt_gev
    low, high = np.nanquantile(columns["pt"] / true_gev, [0.16, 0.84])
    return (high - low) / 2, np.mean(
        (columns["pt_low"] < true_gev) & (true_gev < columns["pt_high"])
    )


def test_aligning_narrows_pt_and_keeps_the_interval_and_the_cuts_true(run, aligned):
    (before, _), (after, coverage) = width_and_coverage(run), width_and_coverage(aligned)
    assert after < 0.75 * before and 0.6 < coverage < 0.77
    gun = Alignment(TERMS).imposed(simulate(3000, 3, (22, 24.5), detector="run2"))
    assert aligned.judge(gun).metrics["efficiency_22"] == pytest.approx(0.9, abs=0.035)
    assert_array_equal(*(r.predictor.body.get_weights()[0] for r in (run, aligned)))


def test_an_aligned_run_says_what_was_done(run, aligned, tmp_path):
    facts = aligned.record["alignment"]
    assert facts["fitted_muons"] == 600 and facts["misalignment_left"] < 0.5
    assert "ME+1/1b" in [ring["ring"] for ring in facts["offsets"]]
    assert "Cross-validated" in " ".join(aligned.headline.notes)
    assert "Offsets of φ" in (aligned.folder / "report.html").read_text()
    with pytest.warns(UserWarning, match="matched.npz was used in training"):
        workflows.evaluate(aligned.folder, [aligned.folder.parent / "matched.npz"], tmp_path)


def test_the_layers_subtract_what_the_alignment_does(aligned):
    network, share = aligned.predictor, aligned.record["alignment"]["misalignment_left"]
    expected = network.aligned(None, share).predict(network.alignment.corrected(OTHERS))
    assert_allclose(network.predict(OTHERS)["pt_low"], expected["pt_low"], rtol=5e-3)
    with pytest.raises(InputError, match="has no endcap and sector"):
        network.predict(replace(OTHERS, sector=None))


def test_onnx_takes_the_trigger_s_words_and_carries_the_offsets(aligned, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    workflows.export(aligned.folder, "onnx", path := tmp_path / "model.onnx")
    session, tracks = runtime.InferenceSession(path), OTHERS[:200]
    sector = np.stack([tracks.endcap, tracks.sector], axis=1, dtype=np.float32)
    (pt,) = session.run(["pt"], {"hits": tracks.hits, "sector": sector})
    assert_allclose(pt, aligned.predict(tracks)["pt"], rtol=5e-3)
    assert "own words, unchanged" in json.dumps(session.get_modelmeta().custom_metadata_map)


def test_aligning_again_replaces_the_offsets(aligned):
    again = aligning.aligned(aligned.predictor, MATCHED).predictor
    assert_allclose(again.alignment.terms, aligned.predictor.alignment.terms, atol=1e-4)


def test_a_stand_in_counts_as_a_station(run):
    tracks = TRACKS[(TRACKS.hits[:, [1, 7], MASK] == 0).all(axis=1)]
    hits = tracks.hits.copy()
    hits[:, [2, 4, 6, 8]] = MISSING_HIT  # which leaves ME1/2 and RE3
    assert len(tracks) and np.isfinite(run.predict(replace(tracks, hits=hits))["pt"]).all()


@pytest.mark.usefixtures("few_trees")
@pytest.mark.parametrize(
    ("name", "settings"), [("bdt", {}), ("fcnn", {}), ("compact", {"slots": "all"})]
)
def test_a_model_keeps_its_kind_of_words(name, settings, tmp_path):
    model = models.build(name, FEW, settings)
    if name == "bdt":
        model.fit(FEW, FEW, TrainingOptions())
    model.save(tmp_path)
    loaded = models.load(model.kind, tmp_path)
    assert np.isfinite(loaded.predict(FEW)["pt"]).all()
    with pytest.raises(InputError, match=f"has the study's φ and bend, but {name} was trained"):
        loaded.predict(STUDY)


def test_a_model_of_the_study_s_words_is_refused_for_the_trigger_s():
    model = models.build("compact", STUDY)
    with pytest.raises(InputError, match="--detector run2"):
        model.predict(FEW)
    with pytest.raises(InputError, match="this one takes the study's"):
        aligning.alignable(model, "run")


def test_a_track_s_outlier_does_not_depend_on_the_others():
    hits, some = station_hits(TRACKS.hits), station_hits(TRACKS.hits[1000:3000])
    lessons.add_outliers(hits, TRACKS)
    lessons.add_outliers(some, TRACKS[1000:3000])
    assert_array_equal(hits[1000:3000], some)
    moved = (hits != station_hits(TRACKS.hits)).any(axis=2)
    assert moved.sum(axis=1).max() == 1 and not hits[hits[..., MASK] == 1, PHI].any()


def test_compact_learns_dxy_only_from_displaced_tracks(run):
    tracks = simulate(16_000, 4, (10, 200), detector="run2", dxy_range=(0, 100))
    model, test = models.build("compact", tracks), tracks[:2000]
    model.fit(tracks[2000:], test, TrainingOptions(epochs=8, batch_size=128, progress=False))
    assert np.nanmedian(np.abs(model.predict(test)["dxy"] - test.dxy_cm)) < 15
    assert "dxy" not in run.predict(FEW)
