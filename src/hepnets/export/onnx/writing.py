"""Describe a model, translate it, check the result, and only then write it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx

from hepnets.core.files import PathLike, atomic_path, check_output
from hepnets.errors import InputError, unknown_name
from hepnets.export.onnx import vectors_path
from hepnets.export.onnx.checking import check
from hepnets.export.onnx.compiler.protobuf import to_model
from hepnets.export.onnx.compiler.tensors import OPSET
from hepnets.export.onnx.compiler.tracing import placeholders, translate
from hepnets.export.onnx.keras_models import keras_interface
from hepnets.reporting.content import Table
from hepnets.training.interface import Input, Interface
from hepnets.training.protocols import Predictor

Units = Mapping[str, Mapping[str, str]]  # for some inputs, their columns' names and units


def write(model: Any, path: PathLike, examples: Any, columns: Units) -> Table:
    if keras.backend.backend() != "jax":
        raise InputError("exporting to ONNX needs Keras on JAX: set KERAS_BACKEND=jax")
    path, vectors = Path(path), vectors_path(path)
    for target in (path, vectors):
        check_output(target, overwrite=True)
    interface = _with_columns(_interface_of(model, examples), columns)
    translated = _translated(interface)
    difference = check(translated, interface.examples, interface.expected)
    with atomic_path(vectors) as vectors_scratch, atomic_path(path) as scratch:
        scratch.write_bytes(translated.SerializeToString())
        arrays: dict[str, Any] = interface.examples | interface.expected
        np.savez_compressed(vectors_scratch, **arrays)
    return _summary(interface, path, difference)


def _interface_of(model: Any, examples: Any) -> Interface:
    if isinstance(model, Predictor):
        return model.interface(examples)
    for candidate in (model, getattr(model, "model", None)):  # an architecture holds one
        if isinstance(candidate, keras.Model):
            return keras_interface(candidate, examples)
    raise InputError(f"{type(model).__name__} is no neural architecture, Keras model or predictor")


def _with_columns(interface: Interface, columns: Units) -> Interface:
    inputs = dict(interface.inputs)
    for name, units in columns.items():
        if name not in inputs:
            raise unknown_name("input", name, inputs)
        width = inputs[name].shape[-1]
        wanted = 1 if isinstance(width, str) else width
        if not isinstance(units, Mapping) or len(units) != wanted:
            raise InputError(f"columns[{name!r}] must map {wanted} names to their units")
        inputs[name] = replace(inputs[name], columns=[*units.items()])
    return replace(interface, inputs=inputs)


def _translated(interface: Interface) -> onnx.ModelProto:
    if shared := interface.inputs.keys() & interface.outputs.keys():
        raise InputError(f"an input and an output are both called {min(shared)!r}; rename one")
    inputs = placeholders(
        {
            name: (one.shape, interface.examples[name].dtype)
            for name, one in interface.inputs.items()
        }
    )
    results = translate(
        lambda *arrays: interface.function(dict(zip(interface.inputs, arrays, strict=True))), inputs
    )
    model = to_model(interface.name, inputs, dict(zip(interface.outputs, results, strict=True)))
    metadata = {
        "model": interface.name,
        "inputs": json.dumps({name: one.to_json() for name, one in interface.inputs.items()}),
        "outputs": json.dumps({name: asdict(one) for name, one in interface.outputs.items()}),
    }
    onnx.helper.set_model_props(model, metadata)
    return model


def _summary(interface: Interface, path: Path, difference: float) -> Table:
    def shown(one: Input) -> str:
        shape = f"({', '.join(map(str, one.shape))})"
        return f"{shape}: {', '.join(name for name, _ in one.columns)}" if one.columns else shape

    count = len(next(iter(interface.examples.values())))
    facts = [
        ("Model", f"{path} (opset {OPSET}, {path.stat().st_size / 1000:,.0f} kB)"),
        *((f"Input {name}", shown(one)) for name, one in interface.inputs.items()),
        ("Outputs", ", ".join(interface.outputs)),
        ("Test vectors", f"{vectors_path(path)} ({count:,} rows)"),
        ("ONNX Runtime", f"differs from the original by at most {difference:.0e}"),
    ]
    return Table("", [], facts)
