"""The peers of muon_networks.py. They get standardised features, already in batches."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from jobs.torch_muon_models import GNN, cnn, fcnn, weighted_loss
from jobs.torch_training import epoch, to_device

Job = Callable[[], object]

CHAIN = torch.tensor([(0, 1), (1, 2), (2, 3), (3, 2), (2, 1), (1, 0)]).T.contiguous()
MODELS = {"gnn": GNN, "fcnn": fcnn, "cnn": cnn}


@cache
def fit(model: str, path: str, batch_size: int, channels_last: bool = False, **how: Any) -> Job:
    batches = to_device(_batches(model, path, batch_size), how.get("device", "cpu"))
    return epoch(_network(model, channels_last), weighted_loss, batches, clipped=True, **how)


@cache
def fit_from_loader(path: str, batch_size: int) -> Job:
    stored = _stored(path)
    graphs = [Data(x, CHAIN, y=y) for x, y in zip(stored["stations"], stored["pt"], strict=True)]
    loader = DataLoader(graphs, batch_size, shuffle=True)
    return epoch(GNN(), weighted_loss, lambda: ((b, b.y) for b in loader), clipped=True)


@cache
def predict(model: str, path: str, batch_size: int, channels_last: bool = False) -> Job:
    network = _network(model, channels_last).eval()
    batches = _batches(model, path, batch_size)
    return torch.inference_mode()(lambda: [network(x).numpy() for x, _ in batches])


def gnn_outputs_and_gradients(shared: str) -> Job:
    """With the weights that hepnets wrote, and in its layout."""
    network, stored = GNN(), _stored(shared)
    with torch.no_grad():
        for index, parameter in enumerate(network.parameters()):
            parameter.copy_(stored[f"arr_{index}"].t())
    output = network(_graphs(stored["stations"]))
    gradients = torch.autograd.grad(weighted_loss(output, stored["pt"]), [*network.parameters()])
    return lambda: [output.tolist(), torch.cat([g.t().flatten() for g in gradients]).tolist()]


def _network(model: str, channels_last: bool) -> torch.nn.Module:
    network = MODELS[model]()
    return network.to(memory_format=torch.channels_last) if channels_last else network


def _stored(path: str) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in np.load(path).items()}


def _batches(model: str, path: str, size: int) -> list[tuple[Any, torch.Tensor]]:
    stored = _stored(path)
    stations = stored["stations"].contiguous()
    if model == "gnn":
        inputs = map(_graphs, stations.split(size))
    elif model == "cnn":
        inputs = stations.transpose(1, 2)[:, None].contiguous().split(size)
    else:
        inputs = torch.cat([stations.flatten(1), stored["road"]], dim=1).split(size)
    return list(zip(inputs, stored["pt"].split(size), strict=True))


def _graphs(stations: torch.Tensor) -> Batch:
    """What `Batch.from_data_list` gives, without its loop over the tracks."""
    first_nodes = 4 * torch.arange(len(stations) + 1)
    return Batch(
        x=stations.flatten(0, 1),
        edge_index=(CHAIN[:, None] + first_nodes[:-1, None]).flatten(1),
        batch=torch.arange(len(stations)).repeat_interleave(4),
        ptr=first_nodes,
    )
