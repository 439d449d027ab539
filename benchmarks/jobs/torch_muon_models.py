"""The muon study's networks in PyTorch and PyTorch Geometric, layer for layer as in hepnets."""

from itertools import pairwise

import torch
from torch import nn
from torch_geometric.data import Batch
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import AttentionalAggregation
from torch_geometric.utils import softmax

from jobs.torch_training import dense


def convolutions(*channels: int) -> nn.Sequential:
    layers = (nn.Conv2d(*pair, 2, padding="same") for pair in pairwise(channels))
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))


def head() -> nn.Sequential:
    return nn.Sequential(dense(128, 128, 16), nn.Linear(16, 16), nn.Linear(16, 1), nn.Flatten(0))


def fcnn() -> nn.Module:
    return nn.Sequential(dense(31, 512, 256, 128, 128, 128), head())


def cnn() -> nn.Module:
    return nn.Sequential(
        *(convolutions(1, 64, 128), nn.MaxPool2d(2), convolutions(128, 256, 256, 128, 128)),
        *(nn.Flatten(), dense(768, 256), nn.Dropout(0.5), dense(256, 128), head()),
    )


class MPL(MessagePassing):
    """Parameters come in the order of hepnets' layer of the same name."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__(aggr="add")
        self.to_message = nn.Linear(2 * inputs, units)
        self.to_own = nn.Linear(inputs, units)
        self.query = nn.Linear(inputs, 16)
        self.key = nn.Linear(units, 16)
        self.score = nn.Linear(16, 1)
        self.message_gate = nn.Linear(2 * units, 1)
        self.own_gate = nn.Linear(2 * units, 1)

    def forward(self, x, edge_index):
        received = self.propagate(edge_index, x=x)
        own = self.to_own(x).relu()
        both = torch.cat([own, received], dim=1)
        return self.message_gate(both).sigmoid() * received + self.own_gate(both).sigmoid() * own

    def message(self, x_i, x_j, edge_index_j, size_j):
        message = self.to_message(torch.cat([x_i, x_j - x_i], dim=1)).relu()
        score = self.score(self.query(x_i).tanh() * self.key(message).tanh())
        return message * softmax(score, edge_index_j, num_nodes=size_j)


class GNN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = MPL(7, 128), MPL(128, 64)
        self.conv3, self.conv4 = MPL(64, 64), MPL(64, 64)
        self.pool1 = AttentionalAggregation(nn.Linear(64, 1))
        self.pool2 = AttentionalAggregation(nn.Linear(64, 1))
        self.head = head()

    def forward(self, graphs: Batch) -> torch.Tensor:
        edges, owners, count = graphs.edge_index, graphs.batch, graphs.num_graphs
        middle = self.conv2(self.conv1(graphs.x, edges).relu(), edges).relu()
        last = self.conv4(self.conv3(middle, edges).relu(), edges).relu()
        pooled = [
            self.pool1(middle, owners, dim_size=count),
            self.pool2(last, owners, dim_size=count),
        ]
        return self.head(torch.cat(pooled, dim=1))


def weighted_loss(predicted: torch.Tensor, pt: torch.Tensor) -> torch.Tensor:
    weight = torch.where(pt < 80, pt, torch.where(pt < 160, 2.4 * pt, 10.0))
    return (weight * ((predicted - pt) / pt) ** 2).mean()
