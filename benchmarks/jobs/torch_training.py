"""What the PyTorch peers share."""

from collections.abc import Callable, Iterable
from copy import copy
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_map

Batches = Callable[[], Iterable[tuple[Any, torch.Tensor]]]  # inputs and truth, for one epoch


def dense(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(part for w in pairwise(widths) for part in (nn.Linear(*w), nn.ReLU())))


def to_device(batches: list[Any], device: str) -> Batches:
    """Batches that stay on the host, as hepnets' data do, and are copied as they are needed."""
    if device == "cpu":
        return lambda: batches
    # `copy`, because a batch of graphs is pinned and moved in place.
    pinned = tree_map(lambda part: copy(part).pin_memory(), batches)
    return lambda: (tree_map(lambda p: copy(p).to(device, non_blocking=True), b) for b in pinned)


def epoch(
    model: torch.nn.Module,
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    batches: Batches,
    *,
    clipped: bool = False,
    device: str = "cpu",
    bfloat16: bool = False,
) -> Callable[[], float]:
    """The function returned trains for one epoch, and waits for the device to end it."""
    torch.backends.cuda.matmul.allow_tf32 = True  # which JAX does by default
    optimizer = torch.optim.AdamW(model.to(device).parameters(), 1e-3, fused=True)

    def train() -> float:
        for inputs, truth in batches():
            optimizer.zero_grad()
            with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
                value = loss(model(inputs).float(), truth)
            value.backward()
            if clipped:
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimizer.step()
        return value.item()

    return train
