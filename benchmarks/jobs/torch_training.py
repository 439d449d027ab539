"""The training loop of every PyTorch peer."""

from collections.abc import Callable, Iterable
from typing import Any

import torch


def epoch(
    model: torch.nn.Module,
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    batches: Callable[[], Iterable[tuple[Any, torch.Tensor]]],
    *,
    clipped: bool = False,
    device: str = "cpu",
    bfloat16: bool = False,
) -> Callable[[], float]:
    """The function returned trains for one epoch, and waits for the device to end it."""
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
