from pathlib import Path

import jax
import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from hepnets.errors import InputError
from hepnets.layers.graph import CONVS, MPL, AttentionPooling, EGConv, parse_edges
from hepnets.layers.graph.columns import softmax_by_group
from hepnets.muons import simulate
from hepnets.muons.models.losses import weighted_pt_loss
from hepnets.muons.models.study import gnn

PYG = np.load(Path(__file__).with_name("pyg_reference.npz"))


@pytest.mark.parametrize("name", [*CONVS, "pooling"])
def test_outputs_and_gradients_equal_pytorch_geometric(name):
    layer = CONVS[name](16, PYG["edges"]) if name in CONVS else AttentionPooling()
    layer = type(layer).from_config(layer.get_config())
    layer.build(PYG["x"].shape)
    weights = [PYG[f"{name}_weight_{i}"].astype("float32") for i in range(len(layer.weights))]

    def total(weights, x):
        output, _ = layer.stateless_call(weights, [], x)
        return jax.numpy.sin(output).sum(), output

    differentiate = jax.jit(jax.grad(total, argnums=(0, 1), has_aux=True))
    (gradients, of_x), output = differentiate(weights, PYG["x"].astype("float32"))
    assert_allclose(output, PYG[f"{name}_output"], atol=1e-5)
    assert_allclose(of_x, PYG[f"{name}_input_gradient"], atol=5e-5)
    for i, gradient in enumerate(gradients):
        assert_allclose(gradient, PYG[f"{name}_gradient_{i}"], atol=1e-4)


def test_the_whole_gnn_equals_pytorch_geometric():
    model = gnn(simulate(50))
    assert model.count_params() == 82_287
    network = keras.Model(model.get_layer("stations").output, model.output["pt_head"])
    kinds = (MPL, AttentionPooling, keras.layers.Dense)
    variables = [
        weight
        for kind in kinds
        for layer in model.layers
        if isinstance(layer, kind)
        for weight in layer.weights
    ]
    seeded = np.random.RandomState(1)
    weights = [seeded.normal(0, 0.15, v.shape).astype("float32") for v in variables]

    def loss(weights):
        with keras.StatelessScope(list(zip(variables, weights, strict=True))):
            output = network(PYG["gnn_nodes"])
        return weighted_pt_loss(1 / PYG["gnn_pt"][:, None], output).mean(), output[:, 0]

    gradients, output = jax.jit(jax.grad(loss, has_aux=True))(weights)
    assert_allclose(output, PYG["gnn_output"], atol=1e-6)
    projections = [np.sum(np.asarray(g) * seeded.normal(size=g.shape)) for g in gradients]
    assert_allclose(projections, PYG["gnn_projections"], rtol=1e-3, atol=1e-6)


def test_an_activation_acts_on_each_node_s_features():
    output = MPL(4, "0>1", "softmax")(PYG["x"])
    assert_allclose(np.sum(output, axis=2), 1, atol=1e-6)


def test_edges_as_text_equal_pairs():
    assert parse_edges("0-1, 1>2+3-3") == parse_edges([(0, 1), (1, 0), [1, 2], (3, 3)])


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("0-1 1~2", "cannot read the edge '1~2'"),
        ("", "needs 1 to 500 edges"),
        ([(0, i) for i in range(501)], "not 501"),
        ("0-1 1>0", "1>0 is given 2 times"),
        ([(0, 1, 2)], "pairs of node numbers"),
        ([(0, 1.5)], "pairs of node numbers"),
        (3, "pairs of node numbers"),
        ("0>4", "0>4 is outside the nodes 0 to 3"),
        ([(-1, 0)], "outside the nodes"),
    ],
)
def test_bad_edges_are_named(edges, message):
    with pytest.raises(InputError, match=message):
        MPL(8, edges)(keras.Input((4, 7)))


def test_egconv_needs_whole_heads():
    with pytest.raises(InputError, match="multiple of the 8 heads"):
        EGConv(12, "0-1")


@pytest.mark.parametrize("groups", [(1, 2, 1, 2), (0, 3, 0, 3, 3)])
def test_softmax_by_group(groups):
    scores = np.random.default_rng(0).normal(size=(len(groups), 3)).astype(np.float32)
    expected = np.exp(scores) / (np.equal.outer(groups, groups) @ np.exp(scores))
    found = softmax_by_group(scores.reshape(1, -1), groups)
    np.testing.assert_allclose(found, expected.reshape(1, -1), rtol=1e-5)
