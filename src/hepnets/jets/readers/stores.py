"""Files as named columns, whatever those columns mean; and ROOT and Parquet files as such."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hepnets.errors import InputError, unknown_name

Chunk = dict[str, Any]  # NumPy or awkward arrays with the same rows

_BYTES_IN_A_CHUNK = 4 << 20
_USUAL_TREES = ("Events", "tree")


@dataclass(frozen=True)
class Store:
    """An open file."""

    path: str
    format: str
    names: Collection[str]
    preview: Callable[[str], Any]  # at most one row of a column, to show its type
    unpacked_bytes: Callable[[Sequence[str]], int]
    chunks: Callable[[Sequence[str]], Iterator[Chunk]]  # all rows in order; at least one chunk
    tree: str | None = None
    other_trees: Sequence[str] = ()


def numbered_families(names: Collection[str]) -> dict[str, list[str]]:
    """Columns numbered from 0 or 1, such as E_0, E_1, ..., under the name `E_{i}`."""
    members: dict[str, dict[int, str]] = {}
    for name in names:
        if match := re.fullmatch(r"(.*\D)(\d{1,6})(\D*)", name):
            members.setdefault(f"{match[1]}{{i}}{match[3]}", {})[int(match[2])] = name
    return {
        family: [numbered[number] for number in sorted(numbered)]
        for family, numbered in members.items()
        if len(numbered) > 1 and min(numbered) <= 1
    }


def row_blocks(
    path: str, lengths: Mapping[str, int], total_bytes: int, multiple: int = 1
) -> Iterator[slice]:
    """Slices over arrays of one length, short enough that padding never piles up in memory."""
    if len(set(lengths.values())) > 1:
        listing = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"{path}: the arrays differ in their number of rows: {listing}")
    rows = max(lengths.values())
    step = multiple * max(1, _BYTES_IN_A_CHUNK * rows // max(total_bytes, 1) // multiple)
    return (slice(start, start + step) for start in range(0, max(rows, 1), step))


@contextmanager
def open_root(path: str, tree: str | None) -> Iterator[Store]:
    import uproot

    # An open file, because uproot would read a colon in a name as the start of a path or a URL.
    with Path(path).open("rb") as raw, uproot.open(raw, array_cache=None) as file:
        kinds = file.classnames(cycle=False)
        trees = [name for name, kind in kinds.items() if re.search("TTree|Ntuple|NTuple", kind)]
        if not trees:
            raise InputError(f"{path}: holds no tree")
        if tree is None:
            tree = next((name for name in _USUAL_TREES if name in trees), trees[0])
        elif tree not in trees:
            raise InputError(f"{path}: {unknown_name('tree', tree, trees)}")
        table = file[tree]

        def preview(name: str) -> Any:
            return table[name].array(entry_stop=1)

        def unpacked_bytes(names: Sequence[str]) -> int:
            # An RNTuple does not state its columns' sizes; they take some bytes a row at least.
            least = 4 * table.num_entries
            return sum(max(getattr(table[n], "uncompressed_bytes", 0), least) for n in names)

        def chunks(names: Sequence[str]) -> Iterator[Chunk]:
            yield {name: table[name].array() for name in names}

        others = [name for name in trees if name != tree]
        names = dict.fromkeys(table.keys())
        yield Store(path, "ROOT", names, preview, unpacked_bytes, chunks, tree, others)


@contextmanager
def open_parquet(path: str, tree: str | None) -> Iterator[Store]:
    import awkward as ak
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        empty = ak.from_arrow(_without_categories(file.schema_arrow.empty_table()))
        fields = dict(_leaves(empty))

        def preview(name: str) -> Any:
            return empty[fields[name]]

        def unpacked_bytes(names: Sequence[str]) -> int:
            wanted = {fields[name][0] for name in names}
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            parts = (group.column(i) for group in groups for i in range(group.num_columns))
            return sum(4 * p.num_values for p in parts if p.path_in_schema.split(".")[0] in wanted)

        def chunks(names: Sequence[str]) -> Iterator[Chunk]:
            table = _without_categories(file.read(list({fields[name][0] for name in names})))
            yield {
                name: ak.from_arrow(table[fields[name][0]])[fields[name][1:] or ...]
                for name in names
            }

        yield Store(path, "Parquet", fields, preview, unpacked_bytes, chunks)


def _without_categories(table: Any) -> Any:
    """An Arrow table with pandas's categorical columns, which awkward refuses, as their values."""
    import pyarrow as pa

    for index, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            table = table.set_column(index, field.name, table[index].cast(field.type.value_type))
    return table


def _leaves(array: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The dotted name and the path of each field of nested records that holds values."""
    for field in array.fields:
        path = (*above, field)
        yield from _leaves(array[field], path) if array[field].fields else [(".".join(path), path)]
