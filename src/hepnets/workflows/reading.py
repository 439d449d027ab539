"""The rows that a workflow is given, as one stream: from files, or from memory."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hepnets.core.files import Json, Paths
from hepnets.data.rows import Dataset, Origins
from hepnets.data.sources import Screened, Source
from hepnets.errors import InputError
from hepnets.training.protocols import Task
from hepnets.training.streams import FileStream, Stream

Given = Paths | Mapping[str, Paths] | Dataset  # files, files by class, or `Jets` or `Tracks`
_BLOCK_ROWS = 1 << 15


def streamed(
    task: Task,
    given: Given,
    labelled: bool,
    reading: Json,
    trained_with: Json,
    needs: Collection[str],
    whole: bool = False,
    role: str = "the",
) -> FileStream:
    """`Task.stream`, or the same for rows in memory, which errors name by their `role`."""
    data: Any = given
    if not issubclass(type(data), task.ROWS):
        if hasattr(data, "origins") or isinstance(data, Stream | np.ndarray):
            raise InputError(f"expected files or {task.ROWS.__name__}, not {type(data).__name__}")
        return task.stream(data, labelled, reading, trained_with, needs, whole)
    name = f"{role} {task.NAME} in memory"
    for option in (option for option in reading if reading[option] and option != "bad_rows"):
        raise InputError(f"{option} is an option for reading files, and cannot apply to {name}")
    rows: Any = replace(data, origins=Origins.of_file(name, len(data)))

    def read() -> Iterator[Screened]:
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS]
            yield Screened(block, task.faults(block, labelled, needs))

    source = Source(name, read, reading.get("bad_rows") or "error", _fingerprint(rows))
    return FileStream(task.ROWS, [source])


def with_the_same_groups(given: Given, trained_with: Json, reading: Json) -> Json:
    """The reading options, with the column that told the training's events apart."""
    if hasattr(given, "origins") or not trained_with.get("split_by"):
        return reading
    return {"split_by": trained_with["split_by"]} | reading


def _fingerprint(rows: Dataset) -> str:
    """The SHA-256 of the arrays and their names. It decides the split, so `kept` plays no part."""
    digest = hashlib.sha256(repr(getattr(rows, "class_names", ())).encode())
    for name, field in vars(rows).items():
        for key, values in field.items() if isinstance(field, dict) else [(name, field)]:
            if isinstance(values, np.ndarray) and name != "kept":
                digest.update(key.encode())
                digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()
