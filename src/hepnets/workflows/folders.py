"""Who may write in a run folder, and what becomes of what is there already."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from hepnets.core.files import (
    Json,
    atomic_path,
    check_output,
    partial_prefix,
    read_json,
    strict_json,
    write_json,
)
from hepnets.errors import InputError
from hepnets.reporting.figures import FIGURES, WRITTEN
from hepnets.training.streams.pages import SCRATCH_NAME
from hepnets.workflows.locks import holding
from hepnets.workflows.run import (
    CHECKPOINT,
    CONFIG,
    FORMAT_VERSION,
    METRICS,
    MODEL,
    RECORD,
    REPORT,
    open_run,
)

_JOB, _LOCK = "job.json", ".hepnets-lock"

Start = Literal["anew", "from the checkpoint", "finished"]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only job in `folder`, and leave no scratch files there."""
    check_output(folder / _LOCK, overwrite=True)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with holding(folder / _LOCK):
            try:
                _sweep(folder)
                yield
            finally:
                _sweep(folder)
    finally:
        for path in made:
            with suppress(OSError):  # it stays unless it is empty
                path.rmdir()


def _sweep(folder: Path) -> None:
    """Remove what a killed job was in the middle of writing, and no other program's files."""
    names = (MODEL, METRICS, REPORT, FIGURES, CHECKPOINT, SCRATCH_NAME)
    ours = [f"{partial_prefix(name)}*" for name in names]
    for pattern in (*ours, f"{CHECKPOINT}/**/{partial_prefix('*')}*"):
        for path in folder.glob(pattern):
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def holds_run(folder: Path) -> bool:
    """Whether there is a run in it, finished or not."""
    return (folder / RECORD).exists() or (folder / CHECKPOINT / _JOB).exists()


def check_run_folder(folder: Path, overwrite: bool) -> None:
    """Refuse a folder in which saving a run would destroy something unasked."""
    is_begun = (folder / CHECKPOINT / _JOB).exists()
    if is_begun and any((folder / CHECKPOINT).rglob("*.npz")) and not overwrite:
        raise InputError(
            f"{folder} holds an unfinished run; finish it (--resume), or replace it (--overwrite)"
        )
    if (folder / RECORD).exists() and not overwrite:
        raise InputError(
            f"{folder} holds a run; choose another folder, or replace it (--overwrite)"
        )
    for name, is_ours in ((MODEL, holds_run(folder)), (CHECKPOINT, is_begun)):
        if os.path.lexists(folder / name) and not is_ours:
            raise InputError(f"{folder / name} is in the way, and is not part of a run")
    check_output(folder / CONFIG, overwrite)
    check_results(folder, overwrite)


def check_results(folder: Path, overwrite: bool) -> None:
    """Refuse a folder in which the metrics, the report or its figures cannot be written."""
    for name in (METRICS, REPORT):
        check_output(folder / name, overwrite)
    check_output(folder / FIGURES / WRITTEN, overwrite=True)  # which replace only a report's own


def starting_point(folder: Path, facts: Json, resume: bool, overwrite: bool) -> Start:
    """Where a job with these facts begins. It raises rather than lose another job's work."""
    earlier: list[tuple[Path, Start]] = [
        (folder / CHECKPOINT / _JOB, "from the checkpoint"),
        (folder / RECORD, "finished"),
    ]
    for path, start in earlier:
        if resume and path.exists():
            found = read_json(path)
            if found.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
                found = open_run(folder).record
            differing = _differences(strict_json(facts), found)
            if not differing:
                return start
            if not overwrite:
                raise InputError(
                    f"{folder} was trained with other {' and '.join(differing)}; "
                    "choose another folder, or train it anew (--overwrite)"
                )
            break
    check_run_folder(folder, overwrite)
    return "anew"


def _differences(wanted: Json, found: Json) -> list[str]:
    def detailed(name: str) -> str:
        if not (isinstance(wanted[name], dict) and isinstance(found.get(name), dict)):
            return name
        keys = dict.fromkeys([*wanted[name], *found[name]])
        return f"{name} ({', '.join(k for k in keys if wanted[name].get(k) != found[name].get(k))})"

    return [detailed(name) for name in wanted if wanted[name] != found.get(name)]


@contextmanager
def checkpointing(folder: Path, facts: Json, start: Start) -> Iterator[None]:
    """Keep a checkpoint folder until the run is saved, or for good if that is interrupted."""
    if start == "anew":
        _discard_checkpoint(folder)
        with atomic_path(folder / CHECKPOINT) as scratch:
            write_json(scratch / _JOB, facts)
    try:
        yield
    except BaseException:
        if not any((folder / CHECKPOINT).rglob("*.npz")):
            _discard_checkpoint(folder)
        raise
    _discard_checkpoint(folder)


def _discard_checkpoint(folder: Path) -> None:
    """Renaming takes it away in one step, and `locked` deletes it later."""
    discarded = folder / f"{partial_prefix(CHECKPOINT)}old"
    shutil.rmtree(discarded, ignore_errors=True)
    with suppress(FileNotFoundError):
        (folder / CHECKPOINT).rename(discarded)
