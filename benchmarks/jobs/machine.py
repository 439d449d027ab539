"""What an environment has."""

from collections.abc import Callable
from importlib.metadata import version


def versions(packages: list[str]) -> Callable[[], str]:
    return lambda: ", ".join(f"{name} {version(name)}" for name in packages)


def jax_device() -> Callable[[], list[str]]:
    """The platform, such as 'gpu', and the name of the device that JAX computes on."""
    import jax

    [device] = jax.numpy.zeros(1).devices()
    return lambda: [device.platform, device.device_kind]


def torch_has_gpu() -> Callable[[], bool]:
    import torch

    return torch.cuda.is_available
