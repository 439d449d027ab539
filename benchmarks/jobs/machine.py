"""What an environment has."""

from collections.abc import Callable
from importlib.metadata import version


def versions(packages: list[str]) -> Callable[[], str]:
    return lambda: ", ".join(f"{name} {version(name)}" for name in packages)
