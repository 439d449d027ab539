"""The `config.toml` of a run, with which `--config` repeats it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from hepnets.core.files import Json, PathLike, strict_json
from hepnets.core.patterns import expand
from hepnets.core.urls import is_url, without_secrets
from hepnets.workflows.jobs import Job

# The reading options whose name on the command line is another.
_OPTIONS = {"classes": "class", "cross_sections": "cross_section"}


@dataclass(frozen=True)
class Command:
    """A command's words, such as 'jets train', and its options. Those in `paths` name files."""

    words: str
    options: Json
    paths: Json

    def with_job(self, job: Job, model_option: str = "model") -> "Command":
        facts = job.facts
        own = {model_option: job.model, **facts["options"], "seed": facts["seed"]}
        return Command(self.words, self.options | own | {"set": job.settings}, self.paths)

    def as_toml(self, folder: Path) -> str | None:
        """For a file in `folder`. None if rows in memory were used, which no command can name."""
        if any(hasattr(given, "origins") for given in self.paths.values()):
            return None
        paths = {name: _from(folder, given) for name, given in self.paths.items() if given}
        options = _without_unset(strict_json({**paths, **self.options}))
        spelt = {_OPTIONS.get(name, name).replace("_", "-"): v for name, v in options.items()}
        heading = f"# hepnets {self.words} --config config.toml --out NEW_RUN\n\n"
        return heading + tomli_w.dumps(spelt)


def _from(folder: Path, given: Any) -> Any:
    """Each file, by the way to it from `folder`: a pattern might match others later."""
    if isinstance(given, Mapping):
        return {name: _from(folder, paths) for name, paths in given.items()}
    files = [without_secrets(f) if is_url(f) else _relative(f, folder) for f in expand(given)]
    return files[0] if len(files) == 1 else files


def _relative(file: PathLike, folder: Path) -> str:
    # Links to folders are followed, as `..` follows them. A link to a file keeps its own name.
    return os.path.relpath(Path(file).parent.resolve() / Path(file).name, folder.resolve())


def _without_unset(options: Json) -> Json:
    return {
        name: _without_unset(value) if isinstance(value, dict) else value
        for name, value in options.items()
        if value is not None
    }
