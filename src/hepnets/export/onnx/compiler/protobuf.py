"""From expressions to an ONNX model, with each distinct one computed once."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import onnx
from onnx import helper, numpy_helper

import hepnets
from hepnets.export.onnx.compiler.tensors import (
    AXIS_SIZE,
    INPUT,
    OPSET,
    Tensor,
    apply,
    integers,
    is_fixed,
)

_IR_VERSION = 7  # that of the opset. A runtime refuses any version newer than itself.


def to_model(name: str, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor]) -> onnx.ModelProto:
    writer = _Writer(inputs)
    for output, tensor in outputs.items():
        # Runtimes remove these, and any tensor may then be an output, or several.
        writer.nodes.append(helper.make_node("Identity", [writer.name_of(tensor)], [output]))
    graph = helper.make_graph(
        writer.nodes,
        name,
        [_declared(tensor.value, tensor) for tensor in inputs],
        [_declared(*item) for item in outputs.items()],
        writer.constants,
    )
    return helper.make_model(
        graph,
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="hepnets",
        producer_version=hepnets.__version__,
    )


def _declared(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
    shape = [int(size) if is_fixed(size) else str(size) for size in tensor.shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), shape)


class _Writer:
    def __init__(self, inputs: Sequence[Tensor]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names: dict[Tensor, str] = {}
        self._written: dict[Hashable, list[str]] = {}
        self._axes = {str(size): (t, axis) for t in inputs for axis, size in enumerate(t.shape)}

    def name_of(self, tensor: Tensor) -> str:
        """Write the tensor, and whatever it needs that is not yet written."""
        unwritten, waiting = {}, [tensor]
        while waiting:
            if (needed := waiting.pop()) not in unwritten and needed not in self._names:
                unwritten[needed] = True
                waiting += needed.inputs
        for needed in sorted(unwritten, key=lambda one: one.age):
            self._names[needed] = self._write(needed)
        return self._names[tensor]

    def _write(self, tensor: Tensor) -> str:
        if tensor.operator == INPUT:
            return tensor.value
        if tensor.operator == AXIS_SIZE:
            source, axis = self._axes[tensor.value]
            return self.name_of(apply("Gather", apply("Shape", source), integers([axis])))
        inputs = [self._names[one] for one in tensor.inputs]
        key: Any = (tensor.operator, *inputs, repr(tensor.attributes), tensor.parts)
        if tensor.is_constant:
            key = (tensor.dtype, tensor.shape, tensor.value.tobytes())
        if key not in self._written:
            label = f"{tensor.operator}:{len(self._written)}"
            names = self._written[key] = [f"{label}:{part}" for part in range(tensor.parts)]
            if tensor.is_constant:
                self.constants.append(numpy_helper.from_array(tensor.value, names[0]))
            else:
                node = helper.make_node(tensor.operator, inputs, names, label, **tensor.attributes)
                self.nodes.append(node)
        return self._written[key][tensor.part]
