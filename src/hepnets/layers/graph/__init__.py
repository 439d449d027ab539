"""Layers for graphs whose edges are the same in every example.

They take and give (batch, nodes, features). With the edges known when the model is built, no
index is looked up and nothing is scattered: each edge is a few additions in the compiled code.
"""

from hepnets.layers.graph.attention import AttentionPooling, GATv2, SuperGAT
from hepnets.layers.graph.base import GraphConv
from hepnets.layers.graph.edges import Edge, parse_edges
from hepnets.layers.graph.egconv import EGConv
from hepnets.layers.graph.mpl import MPL

CONVS: dict[str, type[GraphConv]] = {
    "mpl": MPL,
    "gatv2": GATv2,
    "supergat": SuperGAT,
    "egconv": EGConv,
}

__all__ = [
    "CONVS",
    "MPL",
    "AttentionPooling",
    "EGConv",
    "Edge",
    "GATv2",
    "GraphConv",
    "SuperGAT",
    "parse_edges",
]
