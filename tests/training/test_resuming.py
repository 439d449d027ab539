"""A training that is stopped and resumed, against one that is not, bit for bit."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_equal

from hepnets import jets, muons
from hepnets.jets.taggers import Tagger
from hepnets.muons import models
from hepnets.training import checkpoints, fit
from hepnets.training.batches import Batches, Examples, Labelled
from hepnets.training.protocols import TrainingOptions
from hepnets.training.streams import spool

# Rounding that depends on where a training resumes comes from the compiler's optimisations.
pytestmark = pytest.mark.optimised


class Killed(Exception):
    pass


@given(st.integers(1, 900), st.integers(1, 90), st.integers(1, 3), st.integers(1, 900), st.data())
def test_an_epoch_begun_anywhere_has_the_same_batches_filler_and_all(
    count, size, parts, window_rows, data
):
    examples = Examples.in_memory(count, Labelled(lambda rows: rows, np.arange(count)))
    examples.rows.window_rows = window_rows
    batches = Batches(examples, size * parts, parts, 0, devices=2, own=range(1, 2))
    whole = [make() for make in batches.makers(1)]
    first = data.draw(st.integers(0, len(whole)))
    assert_equal([make() for make in batches.makers(1, first)], whole[first:])


@pytest.fixture
def resumes_exactly(tmp_path, monkeypatch):
    """Stops `train(options)` after every step, and wipes the model's variables each time."""
    for module in ("training.steps", "runtime.core_steps"):
        monkeypatch.setattr(f"hepnets.{module}.usable_cores", lambda: 2)
    make_steps, save, compiled, stops = fit._steps, checkpoints.Checkpoint.save, [], []

    def steps_compiled_once(*arguments):
        compiled.append(compiled[0] if compiled else make_steps(*arguments))
        return compiled[0]

    def save_and_die(checkpoint, progress):
        save(checkpoint, progress)
        if not progress.finished:
            stops.append((progress.epoch, progress.call))
            raise Killed

    def check(network, train, kind, **chosen):
        monkeypatch.setattr(fit, "_steps", steps_compiled_once)
        options = TrainingOptions(**{"epochs": 2, "progress": False} | chosen)
        start = [variable.numpy() for variable in network.variables]
        expected = train(options), network.get_weights()
        assert type(compiled[0]).__name__ == kind
        monkeypatch.setattr(checkpoints.Checkpoint, "save", save_and_die)
        while True:
            for variable, value in zip(network.variables, start, strict=True):
                variable.assign(value)
            try:
                history = train(replace(options, checkpoints=tmp_path))
                break
            except Killed:
                pass
        assert_equal((history, network.get_weights()), expected)
        calls = len(stops) // options.epochs
        assert calls > 1
        assert stops == [(e, 1 + call) for e in range(options.epochs) for call in range(calls)]
        return history

    return check


@pytest.mark.parametrize(("model", "kind"), [("pfn", "CoreSteps"), ("flow", "JaxSteps")])
def test_set_networks_of_default_size(resumes_exactly, model, kind):
    sample = jets.read(jets.DEMO_SAMPLE)
    train, validation = sample[:901], sample[1000:1226]  # 901 leaves room for filler rows
    tagger = Tagger.build(model, train)
    resumes_exactly(tagger.network, lambda options: tagger.fit(train, validation, options), kind)


def test_a_stream_of_several_windows_with_several_steps_a_call(
    resumes_exactly, tmp_path, monkeypatch
):
    monkeypatch.setattr(spool, "_WINDOW_BYTES", 1 << 20)
    muons.simulate_to_file(tmp_path / "tracks.npz", 12_000)
    train, validation, _ = muons.stream(tmp_path / "tracks.npz").split(0.1, 0)
    network = models.build("compact", train)
    network.recipe = replace(network.recipe, rows_per_call=2048)
    trained = network._giving(["mixture"])
    monkeypatch.setattr(network, "_giving", lambda _: trained)  # which is compiled once
    assert train.count > 1.5 * train.window_rows
    resumes_exactly(
        network.model, lambda options: network.fit(train, validation, options), "JaxSteps"
    )


@pytest.mark.parametrize(
    ("schedule", "options"),
    [({}, {"bfloat16": True}), ({"rows_per_call": 64}, {}), ({"tile_rows": 12}, {})],
)
def test_random_layers_and_batch_norm_under_a_falling_rate(resumes_exactly, schedule, options):
    x = np.random.default_rng(0).normal(size=(101, 3)).astype("float32")
    train, opposite = (
        Examples.in_memory(len(x), Labelled(lambda rows: x[rows], sign * x[:, :1]))
        for sign in (1, -1)
    )
    layers = keras.layers
    hidden = [layers.Dense(8), layers.BatchNormalization(), layers.Dropout(0.3), layers.Dense(8)]
    model = keras.Sequential([keras.Input((3,)), *hidden, layers.Dense(1)], name="net")
    recipe = fit.Recipe(
        "mse", lambda _: keras.optimizers.Adam(0.1), 1, 32, halve_after=1, cool_down=0.5
    )
    recipe = replace(recipe, **schedule)
    history = resumes_exactly(
        model,
        lambda options: fit.fit_network(model, train, opposite, recipe, options),
        "JaxSteps",
        epochs=5,
        **options,
    )
    assert history["val_loss"][2] > min(history["val_loss"][:2])  # so the rate was halved
