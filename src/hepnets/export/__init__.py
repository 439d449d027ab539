"""From a trained model to production. Each format's libraries are imported when it is used."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from hepnets.core.files import PathLike
from hepnets.errors import InputError
from hepnets.reporting.content import Table

__all__ = ["to_onnx"]


def to_onnx(
    model: Any,
    path: PathLike,
    *,
    examples: Any = None,
    columns: Mapping[str, Mapping[str, str]] | None = None,
) -> Table:
    """Write an architecture, Keras model, tagger or muon network as ONNX, and return a summary.

    ONNX Runtime must first reproduce the model on test vectors, which are saved beside the file
    as `NAME.vectors.npz`. `examples` replaces their inputs by your own: the arrays, `Jets` or
    `Tracks` that the model predicts on. `columns` records in the metadata what the last axis of
    an input holds, as in `{"input": {"pt": "GeV", "phi": "rad"}}`.
    """
    require_onnx()
    from hepnets.export.onnx.writing import write

    return write(model, path, examples, columns or {})


def require_onnx() -> None:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("exporting to ONNX needs the onnx extra: pip install 'hepnets[onnx]'")
