"""TensorFlow's checkpoints and SavedModel folders, which Keras 2 writes for a name with no suffix.

They are read without TensorFlow, and the graph in a SavedModel is never opened. A checkpoint is
NAME.index, a LevelDB table from keys to places in NAME.data-*, whose entries are protocol buffers.
"""

import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hepnets.core.files import Json, PathLike
from hepnets.errors import InputError

_METADATA = "keras_metadata.pb"
_FOOTER_BYTES = 48
_TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_DTYPES = {1: "<f4", 2: "<f8", 19: "<f2"}

# The values of each field, by its number in TensorFlow's definition of the message.
Message = defaultdict[int, list[Any]]


def is_saved_model(path: PathLike) -> bool:
    return (Path(path) / _METADATA).is_file()


def index_of(path: PathLike) -> Path | None:
    """The index of the weights that `path` stands for, unless it is an ordinary file or nothing."""
    index = (
        Path(path, "variables/variables.index") if Path(path).is_dir() else Path(f"{path}.index")
    )
    return index if index.is_file() and not Path(path).is_file() else None


def description(folder: PathLike) -> Json:
    """What Keras recorded of a SavedModel: its layers and how it was compiled."""
    nodes = map(_message, _message((Path(folder) / _METADATA).read_bytes())[1])
    return next(json.loads(node[5][0]) for node in nodes if node[3] == [b"root"])


def weights_by_layer(index: Path) -> list[list[np.ndarray]]:
    """The arrays of each layer that has any, in the model's order."""
    checkpoint = _TensorBundle(index)
    objects = [_message(data) for data in checkpoint.object_graph()[1]]

    def children(parent: Message) -> dict[bytes, Message]:
        return {link[2][0]: objects[_number(link, 1)] for link in map(_message, parent[1])}

    def arrays(layer: Message) -> list[np.ndarray]:
        inner = children(layer).get(b"layer", layer)  # that of a TimeDistributed
        values = [_message(value) for child in children(inner).values() for value in child[2]]
        return [checkpoint.array(value[3][0]) for value in values]

    layers = children(objects[0]).items()
    return [arrays(layer) for name, layer in layers if name.startswith(b"layer_with_weights-")]


class _TensorBundle:
    """The arrays of a TensorFlow checkpoint, by key."""

    def __init__(self, index: Path) -> None:
        self._index = index
        self._entries = {key: _message(value) for key, value in _table(index.read_bytes())}

    def array(self, key: bytes) -> np.ndarray:
        entry = self._entries[key]
        shape = [_number(_message(axis), 1) for axis in _message(entry[2][0])[2]]
        return np.frombuffer(self._bytes(entry), _DTYPES[_number(entry, 1)]).reshape(shape)

    def object_graph(self) -> Message:
        stream = io.BytesIO(self._bytes(self._entries[b"_CHECKPOINTABLE_OBJECT_GRAPH"]))
        size = _varint(stream)
        stream.read(4)  # a checksum
        return _message(_exactly(stream, size))

    def _bytes(self, entry: Message) -> bytes:
        shard, shards = _number(entry, 3), _number(self._entries[b""], 1)
        data = self._index.with_suffix(f".data-{shard:05}-of-{shards:05}")
        if not data.is_file():
            raise InputError(f"{data}: no such file, though {self._index.name} refers to it")
        with data.open("rb") as file:
            file.seek(_number(entry, 4))
            return _exactly(file, _number(entry, 5))


def _table(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    if not data.endswith(_TABLE_MAGIC):
        raise ValueError("not the index of a TensorFlow checkpoint")
    footer = io.BytesIO(data[-_FOOTER_BYTES:])
    _varint(footer), _varint(footer)  # the place of a block that TensorFlow leaves empty
    for _, place in _block(data, footer):
        yield from _block(data, io.BytesIO(place))


def _block(data: bytes, place: io.BytesIO) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values. Each key is stored as what it adds to the start of the one before."""
    start = _varint(place)
    block = data[start : start + _varint(place)]
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)  # shortcuts for searching
    stream, key = io.BytesIO(block), b""
    while stream.tell() < end:
        shared, added, size = (_varint(stream) for _ in range(3))
        key = key[:shared] + _exactly(stream, added)
        yield key, _exactly(stream, size)


def _message(data: bytes) -> Message:
    stream, fields = io.BytesIO(data), Message(list)
    while stream.tell() < len(data):
        number, encoding = divmod(_varint(stream), 8)
        if encoding == 0:
            fields[number].append(_varint(stream))
        else:
            size = _varint(stream) if encoding == 2 else {1: 8, 5: 4}[encoding]
            fields[number].append(_exactly(stream, size))
    return fields


def _number(message: Message, field: int) -> int:
    """Zero is not stored."""
    return message[field][0] if message[field] else 0


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while (byte := _exactly(stream, 1)[0]) >= 128:
        value, shift = value | (byte - 128) << shift, shift + 7
    return value | byte << shift


def _exactly(stream: io.BufferedIOBase, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError("it is cut short")
    return data
