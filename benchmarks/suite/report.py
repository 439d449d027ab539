"""Measurements as lines of Markdown tables, kept from one run to the next."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hepnets.core.files import atomic_path, read_json, write_json
from suite.processes import Call
from suite.rows import Agreement, Measurement, Row

Line = dict[str, str]

COLUMNS = (
    *("Work", "Input", "hepnets", "Beside", "Peer", "Ratio (range)"),
    *("Share of limit (GFLOP/s)", "Target", "Peak MB", "Growth"),
)
_NOISE_MB = 10  # less than this counts as this much in the growth of memory
_LINEAR_WITH_NOISE = 1.2


class Report:
    """Tables by title. With a `folder`, a row replaces its namesake of an earlier run there."""

    def __init__(self, preamble: str, folder: Path | None) -> None:
        self._preamble, self._folder = preamble, folder
        has_rows = folder and (folder / "rows.json").exists()
        self._tables = read_json(folder / "rows.json") if has_rows else {}

    def add(self, title: str, name: str, lines: list[Line]) -> None:
        self._tables.setdefault(title, {})[name] = lines
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_json(self._folder / "rows.json", self._tables)
            with atomic_path(self._folder / "results.md") as scratch:
                scratch.write_text(self.markdown(), encoding="utf-8")

    def markdown(self) -> str:
        tables = (f"### {title}\n\n{_table(rows)}" for title, rows in self._tables.items())
        return "\n\n".join([self._preamble, *tables]) + "\n"


def timing_lines(row: Row, measurements: Sequence[Measurement]) -> list[Line]:
    lines = [_timing_line(row, measurement) for measurement in measurements]
    if len(measurements) > 1:
        lines[-1]["Growth"] = _growth(measurements[0], measurements[-1])
    return lines


def agreement_line(agreement: Agreement, difference: float) -> Line:
    return {
        "Input": f"{agreement.size:,} {agreement.unit}",
        "hepnets": f"differs by {difference:.0e}",
        "Beside": agreement.beside,
        "Target": _verdict(f"≤ {agreement.tolerance:.0e}", difference <= agreement.tolerance),
    }


def _timing_line(row: Row, found: Measurement) -> Line:
    line = {
        "Input": f"{found.size:,} {row.unit}" if row.unit else "",
        "hepnets": _amount(row, found.size, np.median(found.ours)),
        "Target": "; ".join(_verdicts(row, found)),
    }
    if found.peer is not None:
        low, middle, high = map(_figure, np.quantile(found.peer / found.ours, [0, 0.5, 1]))
        line["Beside"] = row.beside
        line["Peer"] = _amount(row, found.size, np.median(found.peer))
        line["Ratio (range)"] = f"{middle} ({low}–{high})" if len(found.ours) > 1 else middle
    if found.limit:
        line["Share of limit (GFLOP/s)"] = f"{_share(row, found):.0%} ({found.limit / 1e9:,.0f})"
    if found.peak_mb is not None:
        line["Peak MB"] = f"{'+' * isinstance(row.ours, Call)}{found.peak_mb:,.0f}"
    return line


def _verdicts(row: Row, found: Measurement) -> Iterator[str]:
    target = row.target
    if target.speedup and found.peer is not None:
        met = np.median(found.peer / found.ours) >= target.speedup
        yield _verdict(f"≥ {round(target.speedup, 2):g}", met)
    if target.share and found.limit:
        yield _verdict(f"≥ {target.share:.0%}", _share(row, found) >= target.share)
    if target.seconds_each:
        allowed = target.seconds_each * found.size
        bound = f"{'≥' if row.shows == 'rate' else '≤'} {_amount(row, found.size, allowed)}"
        yield _verdict(bound, np.median(found.ours) <= allowed)


def _share(row: Row, found: Measurement) -> float:
    return row.operations(found.size) / np.median(found.ours) / found.limit


def _verdict(bound: str, met: bool) -> str:
    return f"{bound} {'met' if met else '**missed**'}"


def _growth(small: Measurement, large: Measurement) -> str:
    growths = {
        "time": np.median(large.ours) / np.median(small.ours),
        "memory": max(large.peak_mb, _NOISE_MB) / max(small.peak_mb, _NOISE_MB),
    }
    linear = _LINEAR_WITH_NOISE * large.size / small.size
    return ", ".join(
        f"{name} {growth:.1f}×" if growth <= linear else f"**{name} {growth:.1f}×**"
        for name, growth in growths.items()
    )


def _amount(row: Row, size: int, cost: float) -> str:
    if row.shows == "memory":
        return f"{cost:,.0f} MB"
    if row.shows == "rate":
        return f"{_figure(size / cost)}/s"
    seconds = cost / size if row.shows == "each" else cost
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_figure(scale * seconds)} {unit}"


def _figure(number: float) -> str:
    """Three significant digits, and no exponent."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.{0 if rounded >= 100 else 1 if rounded >= 10 else 2}f}"


def _table(rows: dict[str, list[Line]]) -> str:
    lines = [
        line | {"Work": "" if place else name}
        for name, own in rows.items()
        for place, line in enumerate(own)
    ]
    used = [column for column in COLUMNS if any(line.get(column) for line in lines)]
    cells = [used, ["---"] * len(used), *([line.get(c, "") for c in used] for line in lines)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
