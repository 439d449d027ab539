"""What decides the result of a training, so that a checkpoint serves only its own.

A requeued job may land on another kind of CPU, where the last bits of its inputs and of its fitted
scales differ. So these are compared by value and within rounding, which no checksum could do.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import keras
import numpy as np
from threadpoolctl import threadpool_limits

from hepnets.core.files import Json
from hepnets.data.splits import scramble
from hepnets.training import cluster
from hepnets.training.batches import Examples

_TOLERANCE = 3e-5  # of the largest number in a list
_SUMS = 16  # of each column
_ROWS_AT_ONCE = 1024
_INCIDENTAL = ("shared_object_id", "compile_config")


def sketch(examples: Examples) -> Json:
    """A few numbers for each column of the `inputs`, `labels` and `weights` that a network gets.

    They are the column's norm and its sums under random signs, which follow the rows' numbers.
    Neither the blocks, the padding nor the number of processes changes them.
    """
    with threadpool_limits(1, "blas"):  # more would wait on each other over such small products
        blocks = cluster.shared_map(partial(_block_sums, examples), examples.rows.blocks())
    sums = {name: np.sum([block[name] for block in blocks], axis=0) for name in blocks[0]}
    return {
        name: np.column_stack([np.sqrt(columns[:, 0]), columns[:, 1:]]).tolist()
        for name, columns in sums.items()
    }


def _block_sums(examples: Examples, block: range) -> Json:
    labelled = examples.labelled(examples.rows.block(block))
    totals: Json = {}
    for start in range(0, len(block), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(block)))
        hashes = scramble((block.start + rows).astype(np.uint64))
        signs = 1 - 2 * (hashes >> np.arange(_SUMS, dtype=np.uint64)[:, None] & 1).astype("f")
        arrays = {
            "inputs": keras.tree.flatten(labelled.inputs(rows)),
            "labels": [column[rows] for column in keras.tree.flatten(labelled.targets)],
            "weights": [np.ones(len(rows)) if labelled.weights is None else labelled.weights[rows]],
        }
        for name, parts in arrays.items():
            totals[name] = totals.get(name, 0) + np.vstack([_sums(a, signs) for a in parts])
    return {name: total.tolist() for name, total in totals.items()}


@np.errstate(all="ignore")
def _sums(values: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """(rows, ..., columns) → (columns, 1 + sums): the sum of squares, then the signed sums."""
    columns = values.shape[-1] if values.ndim > 1 else 1
    flat = values.reshape(len(values), -1).astype(np.float32, copy=False)
    squares = np.einsum("ri,ri->i", flat, flat).reshape(-1, columns).sum(axis=0, dtype=float)
    signed = (signs @ flat).reshape(len(signs), -1, columns)
    # Each slot or pixel has a factor of its own, so that a value cannot move unseen.
    factors = 1 + np.sin(np.arange(signed.shape[1])) / 2
    return np.column_stack([squares, (factors @ signed).T])


def configuration(thing: Any) -> Any:
    """Keras's description of a model, an optimizer or a loss, less what differs between builds."""
    text = json.dumps(keras.saving.serialize_keras_object(thing))
    unnumbered = re.sub(r'_\d+"(?!:)', '"', text)  # the second model's first layer is "dense_7"
    return json.loads(
        unnumbered, object_hook=lambda found: {k: found[k] for k in found if k not in _INCIDENTAL}
    )


def learnt_so_far(model: keras.Model) -> list[list[float]]:
    """The biases that start at zero. They tell trained models apart, but not untrained ones.

    A script that is run again draws other weights, and must still find its checkpoint good.
    """
    return [
        layer.bias.numpy().tolist()
        for layer in model.layers
        if isinstance(getattr(layer, "bias_initializer", None), keras.initializers.Zeros)
        and layer.use_bias
    ]


def differences(saved: Json, wanted: Json) -> Iterator[str]:
    """Each term that differs, in words."""
    for name, value in wanted.items():
        if not _is_same(saved[name], value):
            is_short = not any(isinstance(one, list | dict) for one in (saved[name], value))
            yield f"{name} ({saved[name]}, not {value})" if is_short else name


def _is_same(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_is_same(first[k], second[k]) for k in first)
    if not (isinstance(first, list) and isinstance(second, list) and len(first) == len(second)):
        return first == second
    if first and all(isinstance(number, float) for number in first + second):
        largest = np.abs(first).max(initial=0, where=np.isfinite(first))
        return np.allclose(first, second, rtol=0, atol=_TOLERANCE * largest, equal_nan=True)
    return all(map(_is_same, first, second))
