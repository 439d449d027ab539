"""A model to train, as the user named and set it."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Self

from hepnets.core.errors import InputError, unknown_name
from hepnets.core.files import Json
from hepnets.training.protocols import Task, TrainingOptions


@dataclass(frozen=True)
class Job:
    """A model to train, with every setting filled in."""

    model: str
    settings: Json
    options: TrainingOptions

    @classmethod
    def checked(cls, task: Task, model: str, settings: Json, options: TrainingOptions) -> Self:
        defaults = default_settings(task, model)
        for name in settings.keys() - defaults.keys():
            takers = [other for other in task.models if name in task.settings(other)]
            if takers:
                raise InputError(f"{model} has no setting {name!r}; it is for {', '.join(takers)}")
            raise unknown_name(f"setting of {model}", name, defaults)
        return cls(model, {**defaults, **settings}, options)

    @property
    def facts(self) -> Json:
        options = asdict(self.options)
        del options["progress"], options["checkpoints"]
        seed = options.pop("seed")
        return {"model": self.model, "settings": self.settings, "options": options, "seed": seed}


def default_settings(task: Task, model: str) -> Json:
    if model not in task.models:
        raise unknown_name("model", model, task.models)
    return task.settings(model)


def parse_settings(assignments: Iterable[str]) -> Json:
    """Settings typed as 'conv=gatv2', 'width=48' or 'phi_sizes=[32,32]'."""
    settings = {}
    for text in assignments:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"the setting {text!r} should read NAME=VALUE")
        with suppress(ValueError):
            value = json.loads(value)
        settings[name.replace("-", "_")] = value
    return settings
