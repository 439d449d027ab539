import json

import numpy as np
import pytest

from hepnets.export import to_onnx


class Exported:
    """A file as its user sees it."""

    def __init__(self, path):
        self.session = pytest.importorskip("onnxruntime").InferenceSession(path)
        self.metadata = self.session.get_modelmeta().custom_metadata_map
        self.inputs, self.outputs = (json.loads(self.metadata[k]) for k in ("inputs", "outputs"))

    def __call__(self, *arrays, **named):
        feeds = dict(zip(self.inputs, arrays, strict=False)) | named
        feeds = {name: np.asarray(array, np.float32) for name, array in feeds.items()}
        return dict(zip(self.outputs, self.session.run(list(self.outputs), feeds), strict=True))


@pytest.fixture(autouse=True)
def _needs_the_extra():
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")


@pytest.fixture
def exported(tmp_path):
    def export(model, **options):
        to_onnx(model, tmp_path / "model.onnx", **options)
        return Exported(tmp_path / "model.onnx")

    return export
