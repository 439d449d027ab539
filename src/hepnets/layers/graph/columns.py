"""The layout in which the graph layers compute: (features, nodes × batch), a column a node.

A number per node, such as a gate, is then a contiguous row, and on a CPU the gradients of the
weights take the fast matrix product. Between two layers the compiler cancels the transposes.
"""

from collections.abc import Sequence

from keras import ops

from hepnets.layers import Tensor


def to_columns(x: Tensor) -> Tensor:
    """(batch, nodes, features) → (features, nodes × batch)."""
    return ops.reshape(ops.transpose(x, (2, 1, 0)), (x.shape[2], -1))


def from_columns(columns: Tensor, nodes: int) -> Tensor:
    """(features, nodes × batch) → (batch, nodes, features)."""
    return ops.transpose(ops.reshape(columns, (columns.shape[0], nodes, -1)), (2, 1, 0))


def split(columns: Tensor, parts: int) -> list[Tensor]:
    """One (features, batch) block for each node or edge."""
    return ops.split(columns, parts, axis=1)


def join(blocks: Sequence[Tensor]) -> Tensor:
    """The inverse of `split`."""
    return ops.concatenate(blocks, axis=1)


def linear(columns: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
    """A dense map of every column. `kernel` is (inputs, outputs), as in Keras."""
    product = ops.matmul(ops.transpose(kernel), columns)
    return product if bias is None else product + ops.expand_dims(bias, 1)


def softmax(scores: Sequence[Tensor]) -> list[Tensor]:
    """Weights that sum to one across `scores`, each of shape (1, batch)."""
    if len(scores) == 2:
        first = ops.sigmoid(scores[0] - scores[1])
        return [first, 1 - first]
    return ops.split(ops.softmax(ops.concatenate(scores, axis=0), axis=0), len(scores), axis=0)


def softmax_by_group(scores: Tensor, groups: Sequence[int]) -> Tensor:
    """Weights (1, blocks × batch) that sum to one across the blocks of each group."""
    blocks = split(scores, len(groups))
    members = {group: [n for n, g in enumerate(groups) if g == group] for group in groups}
    if all(len(places) == 2 for places in members.values()):
        partners = [blocks[sum(members[group]) - n] for n, group in enumerate(groups)]
        return ops.sigmoid(scores - join(partners))
    weights = {group: iter(softmax([blocks[n] for n in members[group]])) for group in members}
    return join([next(weights[group]) for group in groups])
