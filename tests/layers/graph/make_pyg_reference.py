"""Writes pyg_reference.npz. Run it with a Python that has PyTorch Geometric (made with 2.8.1).

For each layer it stores float64 weights in hepnets' order and layout, the output, and the
gradients of Σ sin(output). The whole GNN's weights are too many to store, so both sides draw
them from one seed, and each of its gradients is stored as one projection.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.nn import EGConv, GATv2Conv, SuperGATConv
from torch_geometric.nn.aggr import AttentionalAggregation

sys.path.insert(0, str(Path(__file__).parents[3] / "benchmarks"))
from gnn_peer import CHAIN, GNN, MPL, weighted_loss

# Senders of one, two and three edges, a self-loop, a node that only sends and one left alone.
EDGES = np.array([(0, 1), (1, 0), (1, 2), (2, 0), (2, 2), (2, 3), (4, 3)])
NODES, FEATURES, UNITS = 6, 3, 16

torch.set_default_dtype(torch.float64)
random = np.random.default_rng(0)


def graphs(x, edges):
    return Batch.from_data_list([Data(nodes, edges) for nodes in x])


def keras_layout(tensor):
    array = tensor.detach().numpy()
    return array.reshape(-1, 1) if array.ndim == 3 else array.T


def layer_case(name, layer, order, x):
    by_name = dict(layer.eval().named_parameters())
    weights = [by_name[key] for key in order or by_name]
    assert len(weights) == len(by_name)
    for weight in weights:
        weight.data = torch.from_numpy(random.normal(0, 0.5, weight.shape))
    batch = graphs(x, torch.from_numpy(EDGES.T))
    if name == "pooling":
        output = layer(batch.x, batch.batch)
    else:
        output = layer(batch.x, batch.edge_index).reshape(len(x), NODES, UNITS)
    of_x, *gradients = torch.autograd.grad(output.sin().sum(), [x, *weights])
    return {
        f"{name}_output": output.detach().numpy(),
        f"{name}_input_gradient": of_x.numpy(),
        **{f"{name}_weight_{i}": keras_layout(w) for i, w in enumerate(weights)},
        **{f"{name}_gradient_{i}": keras_layout(g) for i, g in enumerate(gradients)},
    }


def gnn_case():
    model, seeded = GNN(), np.random.RandomState(1)
    for weight in model.parameters():
        weight.data = torch.from_numpy(seeded.normal(0, 0.15, keras_layout(weight).shape).T)
    nodes, pt = random.normal(size=(6, 4, 7)), np.array([2.0, 7, 25, 79, 100, 500])
    output = model(graphs(torch.from_numpy(nodes), CHAIN))
    loss = weighted_loss(output, torch.from_numpy(pt))
    gradients = map(keras_layout, torch.autograd.grad(loss, [*model.parameters()]))
    return {
        "gnn_nodes": nodes,
        "gnn_pt": pt,
        "gnn_output": output.detach().numpy(),
        "gnn_projections": [np.sum(g * seeded.normal(size=g.shape)) for g in gradients],
    }


x = torch.from_numpy(random.normal(size=(3, NODES, FEATURES))).requires_grad_()
gatv2_order = ["lin_l.weight", "lin_l.bias", "lin_r.weight", "lin_r.bias", "att", "bias"]
egconv_order = ["bases_lin.weight", "comb_lin.weight", "comb_lin.bias", "bias"]
supergat_order = ["lin.weight", "att_l", "att_r", "bias"]
np.savez_compressed(
    Path(__file__).with_name("pyg_reference.npz"),
    x=x.detach().numpy(),
    edges=EDGES,
    **layer_case("mpl", MPL(FEATURES, UNITS), None, x),
    **layer_case("gatv2", GATv2Conv(FEATURES, UNITS), gatv2_order, x),
    **layer_case("supergat", SuperGATConv(FEATURES, UNITS), supergat_order, x),
    **layer_case("egconv", EGConv(FEATURES, UNITS), egconv_order, x),
    **layer_case("pooling", AttentionalAggregation(torch.nn.Linear(FEATURES, 1)), None, x),
    **gnn_case(),
)
