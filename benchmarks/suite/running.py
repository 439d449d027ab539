"""The options and the main loop that the benchmarks share."""

import argparse
import os
import platform
import re
import secrets
import signal
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

from suite import report
from suite.processes import Call, Environment, Failure, Workers
from suite.rows import Agreement, Row, difference, measure

QUICK_DIVISOR = 10


def new_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", default="", metavar="PATTERN", help="a regular expression for 'TABLE: ROW'")
    add("--list", action="store_true", help="name the rows, and run none")
    add("--quick", action="store_true", help="a tiny size and one cold round, not saved")
    add("--out", type=Path, metavar="DIR", help="keep results.md there, updated after each row")
    add("--jets", nargs="+", default=(), metavar="FILE", help="instead of fresh Pythia jets")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="by default a fresh one")
    add("--torch-python", metavar="PYTHON", help="with PyTorch and PyTorch Geometric")
    return parser


def describe_machine(packages: Sequence[tuple[Environment, Sequence[str]]]) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    with closing(Workers()) as workers:
        versions = [
            workers.value(Call("machine.versions", {"packages": names}, environment))
            for environment, names in packages
            if environment.python
        ]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {(processor or [platform.machine()])[0]}, "
        f"Python {platform.python_version()}; {'; '.join(versions)}."
    )


def run_tables(
    tables: Mapping[str, Iterable[Row | Agreement]], preamble: str, options: argparse.Namespace
) -> None:
    """Measure row after row. One that fails is marked, and fails the run at its end."""
    chosen = {
        title: [row for row in rows if re.search(options.only, f"{title}: {row.name}", re.I)]
        for title, rows in tables.items()
    }
    names = [f"{title}: {row.name}" for title, rows in chosen.items() for row in rows]
    if not names:
        sys.exit(f"no row matches {options.only!r}; --list names them")
    if options.list:
        print(*names, sep="\n")
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    warning = "**A quick run: these figures are no measurement.** " * options.quick
    results, failed = report.Report(warning + preamble, None if options.quick else options.out), []
    for title, rows in chosen.items():
        with _empty_cache(), closing(Workers()) as workers:
            for row in rows:
                start = time.perf_counter()
                try:
                    lines = _lines(row, workers, options.quick)
                except Failure as failure:
                    print(failure, file=sys.stderr)
                    workers.close()
                    failed.append(row.name)
                    lines = [{"hepnets": "**failed**"}]
                results.add(title, row.name, lines)
                _show_progress(f"{title}: {row.name} ({time.perf_counter() - start:.0f} s)", lines)
    print(results.markdown())
    if failed:
        sys.exit(f"failed: {'; '.join(failed)}")


@contextmanager
def _empty_cache() -> Iterator[None]:
    """No earlier run's compiled programs count. Killed workers leave their scratch there too."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, XDG_CACHE_HOME=folder, TMPDIR=folder),
    ):
        yield


def _lines(row: Row | Agreement, workers: Workers, quick: bool) -> list[report.Line]:
    if isinstance(row, Row):
        sizes = [max(row.sizes[0] // QUICK_DIVISOR, 1)] if quick else row.sizes
        return report.timing_lines(row, [measure(row, size, workers, quick) for size in sizes])
    if not row.reference.environment.python:
        return [{"hepnets": "no peer given"}]
    found = difference(row, row.size, workers)
    if not found <= row.tolerance:
        raise Failure(f"{row.name}: differs from {row.beside} by {found:.1e}")
    return [report.agreement_line(row, found)]


def _show_progress(heading: str, lines: list[report.Line]) -> None:
    shown = (" | ".join(filter(None, map(line.get, report.COLUMNS))) for line in lines)
    print(heading, *shown, sep="\n    ", file=sys.stderr, flush=True)
