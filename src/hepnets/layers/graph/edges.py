"""Edge lists, as users write them."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hepnets.errors import InputError

# Each edge is compiled on its own, so the time to compile grows with their number.
MAX_EDGES = 500

EdgeList = str | Iterable[Sequence[int]]


class Edge(NamedTuple):
    sender: int
    receiver: int


def parse_edges(edges: EdgeList) -> tuple[Edge, ...]:
    """Read (sender, receiver) pairs, or text such as "0-1 1>2": `-` is both ways, `>` one way."""
    try:
        pairs = _pairs_in(edges) if isinstance(edges, str) else edges
        parsed = tuple(Edge(*map(operator.index, pair)) for pair in pairs)
    except TypeError:
        raise InputError(f"edges must be pairs of node numbers, not {edges!r}") from None
    if not 0 < len(parsed) <= MAX_EDGES:
        raise InputError(f"a graph needs 1 to {MAX_EDGES} edges, not {len(parsed)}")
    (sender, receiver), count = Counter(parsed).most_common(1)[0]
    if count > 1:
        raise InputError(f"the edge {sender}>{receiver} is given {count} times")
    return parsed


def _pairs_in(text: str) -> list[tuple[int, int]]:
    pairs = []
    for word in re.findall(r"[^\s,+]+", text):
        link = re.fullmatch(r"([0-9]{1,6})([->])([0-9]{1,6})", word)
        if not link:
            raise InputError(f"cannot read the edge {word!r}; write 0-1 (both ways) or 0>1")
        first, second = int(link[1]), int(link[3])
        pairs.append((first, second))
        if link[2] == "-" and first != second:
            pairs.append((second, first))
    return pairs
