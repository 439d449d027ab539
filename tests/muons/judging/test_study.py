import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from hepnets.muons.judging.study import f1_and_accuracy, mae_gev
from hepnets.reporting.bootstrap import Bootstrap

true_pt = st.integers(1, 120).map(float) | st.floats(1, 7000)
predicted_pt = true_pt | st.sampled_from([np.nan, -3.0, 0.0])
pairs = st.lists(st.tuples(true_pt, predicted_pt), min_size=1, max_size=40).map(np.transpose)


@given(pairs, st.lists(st.integers(0, 99), max_size=4))
def test_f1_and_accuracy_equal_scikit_learn(pair, thresholds):
    true, predicted = pair
    f1, accuracy = f1_and_accuracy(true, predicted, Bootstrap.of(len(true)))
    for pt in [0, 99, *thresholds]:
        labels = true >= pt, predicted >= pt
        np.testing.assert_allclose(f1[0, pt], f1_score(*labels, zero_division=0))
        np.testing.assert_allclose(accuracy[0, pt], accuracy_score(*labels), atol=1e-12)


@given(pairs)
def test_mae_is_that_of_the_predicted_tracks_near_each_threshold(pair):
    true, predicted = pair
    errors = np.abs(predicted - true)
    near = [errors[(true >= pt - 10) & (true < pt + 10) & ~np.isnan(errors)] for pt in range(100)]
    expected = [group.mean() if len(group) else np.nan for group in near]
    np.testing.assert_allclose(mae_gev(true, predicted, Bootstrap.of(len(true)))[0], expected)
