import keras
import numpy as np
import pytest

from hepnets.archs import DNN, EFN
from hepnets.archs.fitting.batches import filled_size
from hepnets.runtime.filled_batches import FilledWeights


@pytest.mark.parametrize("reduction", ["sum_over_batch_size", "sum"])
def test_a_filled_last_batch_trains_and_logs_as_a_short_one(reduction):
    random = np.random.default_rng(0)
    x = [random.random((23, 5)), random.random((23, 5, 2)), random.random((23, 1))]
    y, weights = np.eye(2)[np.arange(23) % 2], random.random(23)
    efn = EFN(
        {"input_dim": 2, "Phi_sizes": (4,), "F_sizes": (), "num_global_features": 1},
        Phi_l2_regs=0.1,
        mask_val=np.nan,
        loss=keras.losses.CategoricalCrossentropy(reduction=reduction),
        optimizer="sgd",
        compile_opts={"weighted_metrics": ["mae"]},
        summary=False,
    )
    assert filled_size(efn.model, 23, 20) == 20
    start, results = efn.get_weights(), []
    for model in (efn, efn.model):  # the second is Keras's own batching
        efn.set_weights(start)
        fitted = model.fit(x, y, sample_weight=weights, batch_size=20, shuffle=False, verbose=0)
        logs = [fitted.history[name] for name in ("loss", "accuracy", "mae")]
        results.append([*logs, *efn.get_weights()])
    for ours, expected in zip(*results, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=1e-6)


class Largest(keras.metrics.Metric):
    def __init__(self):
        super().__init__(name="largest")
        self.value = self.add_variable((), "zeros")

    def update_state(self, y, y_pred, sample_weight=None):
        self.value.assign(keras.ops.maximum(self.value, keras.ops.max(y_pred)))

    def result(self):
        return self.value.value


def test_no_kind_of_metric_counts_the_filler(dnn, rows):
    model = dnn(metrics=["mape", "AUC", Largest()], compile_opts={"weighted_metrics": ["mae"]})
    y = np.eye(2, dtype="f")[rows[1][:9]] * 0.8 + 0.1
    x, weights = rows[0][:9].astype("f"), np.linspace(0, 2, 9, dtype="f")
    short = [(x[:8], y[:8], weights[:8]), (x[8:], y[8:], weights[8:])]
    filled = [
        (*(np.pad(a, [(0, 8 - len(w)), (0, 0)]) for a in arrays), FilledWeights.of(w, len(w), 8))
        for *arrays, w in short
    ]
    found, expected = (
        model.model.evaluate((batch for batch in batches), steps=2, verbose=0, return_dict=True)
        for batches in (filled, short)
    )
    assert found == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "mixing",
    [
        {"acts": keras.layers.BatchNormalization()},
        {"acts": lambda values: values - keras.ops.mean(values)},
        {"loss": lambda y, y_pred: keras.ops.std(y_pred - y)},
        {"acts": keras.Sequential([keras.layers.BatchNormalization()])},
        {"loss": "dice"},
        {"metrics": [lambda y, y_pred: keras.ops.max(y_pred)]},
    ],
)
def test_nothing_is_filled_where_rows_may_mix(mixing):
    dnn = DNN(input_dim=2, dense_sizes=(3,), summary=False, **mixing)
    assert filled_size(dnn.model, 23, 20) is None
