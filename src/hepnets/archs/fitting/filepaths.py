"""Where an architecture saves: a plain path, in which braces stand for logged quantities."""

import os
import string
import tempfile
from pathlib import Path

from hepnets.core.errors import InputError
from hepnets.core.files import PathLike, check_output, partial_prefix

COUNTERS = ("epoch", "batch")


def quantities_in(filepath: str) -> list[str]:
    """The names in braces, other than the counters."""
    names = [name for _, name, _, _ in string.Formatter().parse(filepath) if name is not None]
    return [name for name in names if name not in COUNTERS]


def check_filepath(filepath: str) -> None:
    """Refuse, before any training, what could not be filled in or written."""
    try:
        values = dict.fromkeys(quantities_in(filepath), 0.5) | dict.fromkeys(COUNTERS, 1)
        example = filepath.format(**values)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"filepath {filepath} cannot be filled in ({error}); braces hold a name, as in "
            "{epoch:02d}, and {{ or }} is a plain brace"
        ) from None
    check_writable(example)


def check_writable(path: PathLike, overwrite: bool = True) -> None:
    """By trying, as permissions say nothing of quotas, long names or a network's own rules."""
    try:
        check_output(path, overwrite)
        target = Path(os.path.abspath(path))  # noqa: PTH100  (it follows no link)
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not an ordinary file")
        folder = next(filter(os.path.lexists, target.parents))
        with tempfile.TemporaryDirectory(dir=folder, prefix=partial_prefix(target.name)) as trial:
            stand_in = trial / target.relative_to(folder)
            stand_in.parent.mkdir(parents=True, exist_ok=True)
            stand_in.write_bytes(b"0")
    except (OSError, ValueError) as error:
        cause = f"cannot write {path}: {error.strerror}" if isinstance(error, OSError) else error
        raise InputError(f"filepath: {cause}") from None
