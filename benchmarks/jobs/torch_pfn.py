"""A PFN in plain PyTorch. Its batches are built in advance, in pinned memory for a GPU."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import nn

from jobs import PHI, F
from jobs.torch_training import dense, epoch, to_device


class PaddedPFN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.phi = dense(3, *PHI)
        self.f = nn.Sequential(dense(PHI[-1], *F), nn.Linear(F[-1], 2))

    @staticmethod
    def batch(particles: torch.Tensor, counts: torch.Tensor) -> list[torch.Tensor]:
        """Padded only to the batch's own largest jet."""
        real = torch.arange(counts.max()) < counts[:, None]
        return [torch.zeros(*real.shape, 3).masked_scatter(real[..., None], particles), real]

    def forward(self, batch: list[torch.Tensor]) -> torch.Tensor:
        padded, real = batch
        return self.f((self.phi(padded) * real[..., None]).sum(dim=1))


class FlatPFN(PaddedPFN):
    """Real particles only, end to end, as in a batch of PyTorch Geometric."""

    @staticmethod
    def batch(particles: torch.Tensor, counts: torch.Tensor) -> list[torch.Tensor]:
        return [particles, torch.arange(len(counts)).repeat_interleave(counts), counts]

    def forward(self, batch: list[torch.Tensor]) -> torch.Tensor:
        particles, owners, counts = batch
        mapped = self.phi(particles)
        return self.f(mapped.new_zeros(len(counts), mapped.shape[1]).index_add(0, owners, mapped))


@lru_cache(maxsize=1)
def fit(padded: bool, path: str, batch_size: int, **how: Any) -> Callable[[], float]:
    network = PaddedPFN() if padded else FlatPFN()
    stored = {name: torch.from_numpy(array) for name, array in np.load(path).items()}
    counts = stored["counts"].split(batch_size)
    particles = stored["particles"].contiguous().split([int(part.sum()) for part in counts])
    labels = stored["labels"].long().split(batch_size)
    batches = list(zip(map(network.batch, particles, counts), labels, strict=True))
    return epoch(network, nn.functional.cross_entropy, to_device(batches, how["device"]), **how)
