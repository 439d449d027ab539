"""The study's GNN in PyTorch Geometric: the peer of gnn_speed.py.

Run by an interpreter that has torch and torch_geometric, and no hepnets. It reads one request a
line from standard input and answers each with one line of JSON.
"""

import json
import sys
import time

import numpy as np
import torch
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import AttentionalAggregation
from torch_geometric.utils import softmax

CHAIN = torch.tensor([(0, 1), (1, 2), (2, 3), (3, 2), (2, 1), (1, 0)]).T.contiguous()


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
        self.head = nn.Sequential(
            *(nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 16), nn.ReLU()),
            *(nn.Linear(16, 16), nn.Linear(16, 1)),
        )

    def forward(self, graphs: Batch) -> torch.Tensor:
        edges, owners, count = graphs.edge_index, graphs.batch, graphs.num_graphs
        middle = self.conv2(self.conv1(graphs.x, edges).relu(), edges).relu()
        last = self.conv4(self.conv3(middle, edges).relu(), edges).relu()
        pooled = [
            self.pool1(middle, owners, dim_size=count),
            self.pool2(last, owners, dim_size=count),
        ]
        return self.head(torch.cat(pooled, dim=1)).squeeze(1)


def weighted_loss(predicted: torch.Tensor, pt: torch.Tensor) -> torch.Tensor:
    weight = torch.where(pt < 80, pt, torch.where(pt < 160, 2.4 * pt, 10.0))
    return (weight * ((predicted - pt) / pt) ** 2).mean()


class Peer:
    """Graphs, truth and weights from an .npz file, and the jobs that can be asked for."""

    def __init__(self, path: str) -> None:
        stored = np.load(path)
        nodes, pt = torch.from_numpy(stored["nodes"]), torch.from_numpy(stored["pt"])
        self.graphs = [Data(x, CHAIN, y=y) for x, y in zip(nodes, pt[:, None], strict=True)]
        self.prebuilt: dict[int, list[Batch]] = {}
        self.model = GNN()
        with torch.no_grad():
            for index, parameter in enumerate(self.model.parameters()):
                parameter.copy_(torch.from_numpy(stored[f"arr_{index}"].T))
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 1e-3, fused=True)

    def batches(self, size: int) -> list[Batch]:
        if size not in self.prebuilt:
            self.prebuilt[size] = list(DataLoader(self.graphs, size))
        return self.prebuilt[size]

    def gradients(self, size: int) -> dict:
        """Outputs and gradients of the loss for the first batch, in Keras' layout."""
        batch = self.batches(size)[0]
        output = self.model(batch)
        gradients = torch.autograd.grad(weighted_loss(output, batch.y), [*self.model.parameters()])
        return {"output": output.tolist(), "gradients": [g.t().tolist() for g in gradients]}

    def fit_loader(self, size: int) -> float:
        return self._fit(DataLoader(self.graphs, size, shuffle=True))

    def fit_prebuilt(self, size: int) -> float:
        return self._fit(self.batches(size))

    def _fit(self, batches) -> float:
        start = time.perf_counter()
        for batch in batches:
            self.optimizer.zero_grad()
            weighted_loss(self.model(batch), batch.y).backward()
            self.optimizer.step()
        return (time.perf_counter() - start) / len(self.graphs)

    def predict(self, size: int) -> float:
        return self._predict(self.batches(size)) / len(self.graphs)

    def one_track(self, calls: int) -> float:
        return self._predict([Batch.from_data_list([g]) for g in self.graphs[:calls]]) / calls

    def _predict(self, batches: list[Batch]) -> float:
        start = time.perf_counter()
        with torch.inference_mode():
            for batch in batches:
                self.model(batch).numpy()
        return time.perf_counter() - start


if __name__ == "__main__":
    peer = Peer(sys.argv[1])
    for request in sys.stdin:
        job, argument = request.split()
        print(json.dumps(getattr(peer, job)(int(argument))), flush=True)
