"""The export to ONNX. `hepnets.export.to_onnx` is its entry, and `writing` its outline."""

from pathlib import Path

from hepnets.core.files import PathLike


def vectors_path(path: PathLike) -> Path:
    """Where the test vectors of the model at `path` go."""
    return Path(path).with_name(f"{Path(path).name.removesuffix('.onnx')}.vectors.npz")
