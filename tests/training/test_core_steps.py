import jax
import keras
import numpy as np

from hepnets.archs import PFN
from hepnets.runtime import core_steps

SIZES = {"input_dim": 2, "Phi_sizes": (4,), "F_sizes": (), "optimizer": "sgd", "summary": False}


def test_three_cores_train_and_log_as_plain_keras(monkeypatch):
    monkeypatch.setattr(core_steps, "usable_cores", lambda: 3)
    random = np.random.default_rng(0)
    x, y, weights = random.random((130, 5, 2)), np.eye(2)[np.arange(130) % 2], random.random(130)
    pfn = PFN(SIZES, Phi_acts="tanh", Phi_l2_regs=0.1, compile_opts={"weighted_metrics": ["mae"]})
    plain = keras.Model(pfn.input, pfn.output)
    plain.compile("sgd", pfn.loss, metrics=["accuracy"], weighted_metrics=["mae"])
    start, results = pfn.get_weights(), []
    for model in (pfn, plain):
        model.set_weights(start)
        fitted = model.fit(x, y, sample_weight=weights, batch_size=100, shuffle=False, verbose=0)
        logs = [fitted.history[name] for name in ("loss", "accuracy", "mae")]
        results.append([*logs, *model.get_weights()])
    for ours, expected in zip(*results, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-5)


def test_each_core_and_each_step_has_its_own_dropout(monkeypatch):
    monkeypatch.setattr(core_steps, "usable_cores", lambda: 2)
    pfn = PFN(SIZES, Phi_acts="sigmoid", latent_dropout=0.5, optimizer=keras.optimizers.SGD(0.0))
    pfn.compile(metrics=[lambda _, y_pred: keras.ops.abs(y_pred[:32] - y_pred[32:]).sum()])
    x, y = np.ones((64, 1, 2), "f"), np.zeros(64, "f")
    first, second = (pfn.train_on_batch(x, y)[1] for _ in range(2))
    assert 0 < first != second


def test_tiles_and_named_outputs_give_the_whole_step(monkeypatch):
    monkeypatch.setattr(core_steps, "usable_cores", lambda: 2)
    given = keras.Input((3,))
    model = keras.Model(given, {name: keras.layers.Dense(1, name=name)(given) for name in "ab"})
    model.compile("sgd", {"a": "mse", "b": "mae"})
    x, a, b = np.split(np.random.default_rng(0).random((101, 5), "f"), [3, 4], axis=1)
    batch = x, {"a": a, "b": b}
    model.train_on_batch(*batch)
    groups = model.trainable_variables, [], model.optimizer.variables, model.metrics_variables
    state = tuple([variable.numpy() for variable in group] for group in groups)
    whole = jax.jit(model.train_step)
    tiled = core_steps.StepByCore(model, whole, tile_rows=16)
    jax.tree.map(
        lambda ours, expected: np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-6),
        tiled(state, batch),
        whole(state, batch),
    )
