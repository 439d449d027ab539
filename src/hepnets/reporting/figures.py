"""The folder of a report's figures: each as NAME.pdf, with its numbers in NAME.csv.

The folder may hold a user's files too. A list in it names ours, and only those are replaced.
"""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from hepnets.core.files import atomic_path, partial_prefix
from hepnets.reporting.content import Plot

FIGURES, WRITTEN = "figures", ".hepnets-figures"

_LONGEST_NAME = 60  # letters, each of up to four bytes


def figure_names(plots: Sequence[Plot], folder: Path) -> Iterator[str]:
    """For each plot a name that any file system takes, and that no other file has there."""
    ours = _written(folder)
    taken = {path.stem.lower() for path in (folder / FIGURES).glob("*") if path not in ours}
    for plot in plots:
        axes = plot.figure.axes[0]
        text = plot.name or " vs ".join(filter(None, [axes.get_ylabel(), axes.get_xlabel()]))
        stem = "-".join(re.findall(r"\w+", text.lower()))[:_LONGEST_NAME] or "figure"
        choices = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        taken.add(name := next(choice for choice in choices if choice not in taken))
        yield name


def replace_figures(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all of `files`, and only then put them in the place of an earlier report's."""
    listed = {WRITTEN: "\n".join(files).encode(), **files} if files else {}
    with tempfile.TemporaryDirectory(dir=folder, prefix=partial_prefix(FIGURES)) as scratch:
        for name, content in listed.items():
            with atomic_path(Path(scratch, name)) as path:  # which also flushes it to the disk
                path.write_bytes(content)
        remove_figures(folder)
        for name in listed:
            (folder / FIGURES).mkdir(exist_ok=True)
            shutil.move(Path(scratch, name), folder / FIGURES / name)


def remove_figures(folder: Path) -> None:
    """Those of the report in `folder`, if there is one."""
    if (listing := folder / FIGURES / WRITTEN).is_file():
        for path in [*_written(folder), listing]:
            path.unlink()
        with suppress(OSError):  # it stays unless it is empty
            (folder / FIGURES).rmdir()


def _written(folder: Path) -> list[Path]:
    listing = folder / FIGURES / WRITTEN
    names = listing.read_text("utf-8", "replace").splitlines() if listing.is_file() else ()
    return [path for path in (folder / FIGURES).glob("*") if path.name in names and path.is_file()]
