"""A model to train, as the user named and set it."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Self

from hepnets.core.files import Json
from hepnets.errors import InputError
from hepnets.training.protocols import Task, TrainingOptions


@dataclass(frozen=True)
class Job:
    """A model to train, with every setting filled in."""

    model: str
    settings: Json
    options: TrainingOptions
    needs: Collection[str]  # the optional columns that the model takes

    @classmethod
    def checked(cls, task: Task, model: str, settings: Json, options: TrainingOptions) -> Self:
        definition = defined(task, model)
        for name in settings.keys() - definition.defaults.keys():
            if takers := [other.name for other in task.models().values() if name in other.defaults]:
                raise InputError(f"{model} has no setting {name!r}; it is for {', '.join(takers)}")
        settings = definition.settings(settings)
        return cls(model, settings, options, definition.inputs_for(settings).needs)

    @property
    def facts(self) -> Json:
        """What `run.json` says of it."""
        names = [field.name for field in fields(self.options) if field.compare]
        options = {name: getattr(self.options, name) for name in names}
        seed = options.pop("seed")
        return {"model": self.model, "settings": self.settings, "options": options, "seed": seed}


def defined(task: Task, model: str) -> Any:
    """The model's `Definition`."""
    from hepnets.training.definitions import definition_of  # which imports Keras

    task.models()  # which defines the built-in ones
    return definition_of(task.NAME, model)


def parse_settings(assignments: Iterable[str]) -> Json:
    """Settings typed as 'conv=gatv2', 'width=48', 'phi_sizes=[32,32]' or 'decorrelate=[m,pt]'."""
    settings = {}
    for text in assignments:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"the setting {text!r} should read NAME=VALUE")
        settings[name.replace("-", "_")] = _parsed(value)
    return settings


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    is_list = text.startswith("[") and text.endswith("]")
    return [word.strip() for word in text[1:-1].split(",")] if is_list else text
