"""The interface of an architecture, or of a Keras model composed of several."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import keras
import numpy as np

from hepnets.errors import InputError
from hepnets.layers import Tensor
from hepnets.layers.sets.particle_sum import ParticleWeights
from hepnets.runtime.keras_graph import Call, calls_in
from hepnets.training.inference import CompiledModel
from hepnets.training.interface import BATCH, SLOTS, TEST_ROWS, Input, Interface, Output

_TEST_SLOTS = 48
_TEST_RANGE = (0.001, 0.4)  # that of pT fractions and of angles in a jet, and safe in a logarithm


def keras_interface(model: keras.Model, examples: Any) -> Interface:
    if not getattr(model, "inputs", None):
        raise InputError(
            f"the model {model.name!r} does not know its inputs; "
            "build it on them, as in keras.Model(inputs, model(inputs))"
        )
    calls, _ = calls_in(model)
    shapes = _shapes(model, calls)
    # What marks an empty slot, for each input that a set network reads that from.
    padding = {c.inputs[0]: c.layer.mask_val for c in calls if isinstance(c.layer, ParticleWeights)}
    notes = {t: f"a slot whose values are all {value:g} is padding" for t, value in padding.items()}
    names = [tensor.name for tensor in model.inputs]
    nesting = model.inputs[0] if isinstance(model, keras.Sequential) else model.input
    if examples is None:
        arrays = _random_rows(model.inputs, shapes, padding)
    else:
        arrays = _checked(examples, model.inputs, nesting)
    nested = partial(keras.tree.pack_sequence_as, nesting)
    expected = _named(CompiledModel(model)(nested(arrays)))
    return Interface(
        model.name,
        {
            tensor.name: Input(shape, notes.get(tensor, ""))
            for tensor, shape in zip(model.inputs, shapes, strict=True)
        },
        dict.fromkeys(expected, Output()),
        lambda given: list(_named(model(nested([*given.values()]), training=False)).values()),
        dict(zip(names, arrays, strict=True)),
        {name: np.asarray(values) for name, values in expected.items()},
    )


def _named(outputs: Any) -> dict[str, Any]:
    """'output', or 'output_0' and so on, or the keys of a dictionary."""
    named = {}
    for path, values in keras.tree.flatten_with_path(outputs):
        has_key = bool(path) and isinstance(path[0], str)
        named["_".join(map(str, path if has_key else ("output", *path)))] = values
    return dict(sorted(named.items())) if isinstance(outputs, dict) else named


def _shapes(model: keras.Model, calls: list[Call]) -> list[tuple[int | str, ...]]:
    """Inputs that meet slot by slot, as an EFN's two do, share an axis. Others have their own."""
    groups = [{tensor} for tensor in model.inputs if None in tensor.shape[1:]]
    sources = {tensor: {tensor} for tensor in model.inputs}  # the inputs whose open axes reach it
    for _, inputs, outputs in calls:
        met = set().union(*(sources[tensor] for tensor in inputs if None in tensor.shape[1:]))
        if touched := [group for group in groups if group & met]:
            groups[groups.index(touched[0])] = set().union(*touched)
            groups[:] = [group for group in groups if group not in touched[1:]]
        sources |= dict.fromkeys(outputs, met)

    def size(tensor: Tensor, axis: int) -> int | str:
        if axis == 0 or tensor.shape[axis] is not None:
            return tensor.shape[axis] if axis else BATCH
        name = SLOTS if axis == 1 else f"axis{axis}"
        group = next(place for place, group in enumerate(groups) if tensor in group)
        return name if len(groups) == 1 else f"{name}_{group}"

    return [tuple(size(t, axis) for axis in range(len(t.shape))) for t in model.inputs]


def _random_rows(
    inputs: Sequence[Tensor], shapes: Sequence[tuple], padding: dict[Tensor, float]
) -> list[np.ndarray]:
    """Jets of every multiplicity. The first is empty, or for fixed-size inputs all zeros."""
    generator = np.random.default_rng(0)
    is_padding = np.arange(_TEST_SLOTS) >= np.arange(TEST_ROWS)[:, None] % (_TEST_SLOTS + 1)
    arrays = []
    for tensor, (_, *row) in zip(inputs, shapes, strict=True):
        shape = (TEST_ROWS, *(_TEST_SLOTS if isinstance(size, str) else size for size in row))
        is_float = keras.backend.is_float_dtype(tensor.dtype)
        low, high = _TEST_RANGE if is_float else (0, 2)
        values = generator.uniform(low, high, shape)
        values[is_padding if tensor.shape[1:2] == (None,) else 0] = padding.get(tensor, 0)
        arrays.append((values if is_float else np.floor(values)).astype(tensor.dtype))
    return arrays


def _checked(examples: Any, inputs: Sequence[Tensor], nesting: Any) -> list[np.ndarray]:
    """One array for each input, from what `model.predict` would take."""
    if isinstance(examples, dict):
        keys = sorted(nesting) if isinstance(nesting, dict) else [t.name for t in inputs]
        examples = [examples[key] for key in keys if key in examples]
    given = examples if isinstance(examples, list | tuple) else [examples]
    if len(given) != len(inputs):
        raise InputError(f"examples must hold an array for each of {[t.name for t in inputs]}")
    try:
        arrays = [np.asarray(x, tensor.dtype) for x, tensor in zip(given, inputs, strict=True)]
    except (TypeError, ValueError) as error:
        raise InputError("examples must be padded arrays of numbers") from error
    for array, tensor in zip(arrays, inputs, strict=True):
        sizes = zip(array.shape[1:], tensor.shape[1:], strict=False)
        if array.ndim != tensor.ndim or any(wanted not in (None, size) for size, wanted in sizes):
            raise InputError(
                f"the examples for {tensor.name} have shape {array.shape}; expected {tensor.shape}"
            )
    if len({len(array) for array in arrays}) > 1 or not len(arrays[0]):
        raise InputError("examples must have the same number of rows for each input, and not 0")
    return arrays
