"""Used runs in other processes: pickled, spawned and forked."""

import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_equal

from hepnets import muons
from hepnets.muons import models
from hepnets.training.protocols import TrainingOptions

SAVED = Path(__file__).parents[1] / "formats" / "1"
WITHOUT_JAX = ["bdt", *["compact-student"] * bool(find_spec("alkaid"))]
# A child that hangs is ended by its alarm.
SCRIPT = """
import multiprocessing, os, signal, sys
import numpy as np
from hepnets import InputError, jets, workflows

def opened(name):
    return workflows.open_run(f"{sys.argv[1]}/runs/{name}")

def rows(run, count=3000):
    data = run.read(f"{sys.argv[1]}/{run.task.NAME}.npz")
    return data[np.arange(count) % len(data)]

def forked(work):
    if not (child := os.fork()):
        signal.alarm(120)
        try:
            work()
            os._exit(0)
        except InputError as error:
            os._exit(7 if "spawn" in str(error) else 1)
        finally:
            os._exit(2)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {0: "finished", 7: "refused"}.get(status, status)

def predicted(run, data):
    return run.predict(data)

if __name__ == "__main__":
    from hepnets.jets.taggers import Tagger

    plain = {name: opened(name) for name in sys.argv[2:]}
    assert forked(lambda: (run := opened("dnn")).predict(rows(run))) == "finished"

    networks = {name: opened(name) for name in ("dnn", "compact")}
    used = {name: (run, rows(run)) for name, run in (plain | networks).items()}
    expected = [run.predict(data) for run, data in used.values()]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        np.testing.assert_equal(pool.starmap_async(predicted, used.values()).get(240), expected)

    options = workflows.TrainingOptions(epochs=1, progress=False)
    for name, (run, data) in used.items():
        outcome = "finished" if name in plain else "refused"
        assert forked(lambda: run.predict(data)) == outcome, name
        assert forked(lambda: run.predict(data[:1])) == outcome, name
        assert forked(lambda: opened(name).predict(data)) == outcome, name
        if name != "compact-student":
            assert forked(lambda: run.predictor.fit(data[:50], data[:50], options)) == outcome, name
    assert forked(lambda: Tagger.build("pfn", jets.read(jets.DEMO_SAMPLE))) == "refused"

    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(predicted, used["bdt"]).get(120), expected[0])
        for name in networks:
            with np.testing.assert_raises_regex(InputError, "spawn"):
                pool.apply_async(predicted, used[name]).get(120)
"""
LATE_IMPORT = """
import os, signal, jax
jax.devices()
if not os.fork():
    signal.alarm(120)
    import hepnets
    try:
        jax.numpy.ones(3)
    except hepnets.InputError:
        os._exit(0)
    os._exit(1)
assert os.wait()[1] == 0
"""


def succeeds(folder, script, *arguments):
    (folder / "script.py").write_text(script)
    command = [sys.executable, folder / "script.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_spawned_workers_predict_the_same_and_forked_ones_never_hang(tmp_path):
    succeeds(tmp_path, SCRIPT, SAVED, *WITHOUT_JAX)


@pytest.mark.skipif(sys.platform != "linux", reason="it counts the threads in /proc")
def test_a_fork_before_the_import_is_noticed(tmp_path):
    succeeds(tmp_path, LATE_IMPORT)


def test_an_unpickled_network_predicts_with_the_weights_that_it_trains():
    tracks = muons.simulate(64)
    network = models.build("fcnn", tracks)
    before = network.predict(tracks)
    copy = pickle.loads(pickle.dumps(network))
    assert_equal(copy.predict(tracks), before)
    copy.fit(tracks, tracks, TrainingOptions(epochs=20, progress=False))
    after = copy.predict(tracks)["pt"]
    assert (after != before["pt"]).any()
    direct = copy.model.predict_on_batch({"hits": tracks.slot_hits(5), "road": tracks.road})
    assert_allclose(after, direct["pt"], rtol=1e-4)
