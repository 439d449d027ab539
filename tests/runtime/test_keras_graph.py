import keras
from keras import layers

from hepnets.runtime.keras_graph import calls_in, layers_inside


class WithoutConfig(layers.Layer):
    def __init__(self, inner):
        super().__init__()
        self.parts = {"inner": [inner]}

    def call(self, values):
        return self.parts["inner"][0](values)


def test_the_calls_of_a_model_have_its_own_tensors():
    given, dense, last = keras.Input((3,)), WithoutConfig(layers.Dense(3)), layers.Add()
    hidden = dense(given)
    model = keras.Model(given, last([hidden, given]))
    calls, outputs = calls_in(model)
    assert calls == [(dense, [given], [hidden]), (last, [hidden, given], outputs)]
    assert outputs[0] is model.output


def test_shared_layers_and_operations_are_followed():
    shared, given = layers.ReLU(), keras.Input((3,))
    shared(keras.Input((9,)))  # in another model
    calls, outputs = calls_in(keras.Model(given, shared(layers.Dense(2)(2 * shared(given)))))
    assert [type(call.layer).__name__ for call in calls] == ["ReLU", "Multiply", "Dense", "ReLU"]
    assert [call.outputs[0].shape[1] for call in calls] == [3, 3, 2, 2]
    assert [call.inputs for call in calls] + [outputs] == [[given]] + [c.outputs for c in calls]


def test_layers_are_found_at_any_depth():
    dense = layers.Dense(1)
    wrapper = layers.TimeDistributed(dense)
    assert layers_inside(WithoutConfig(wrapper)) == [wrapper, dense]
