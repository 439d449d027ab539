"""The models of every task by name: the built-in ones and users' own, all defined in one way."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hepnets.core.files import Json
from hepnets.core.plugins import load_installed_plugins
from hepnets.core.settings import Function, Positive, called, checked, defaults_of
from hepnets.errors import InputError, unknown_name
from hepnets.training.protocols import OPTION_NAMES, Inputs
from hepnets.training.recipe import Recipe

_NAME = re.compile(r"(?!all$)\w[\w.-]*")  # `compare` takes 'all' for every model


@dataclass(frozen=True)
class Definition:
    """What `define_model` was given."""

    name: str
    builder: Function
    inputs: Inputs | Callable[..., Inputs]
    recipe: Recipe | Callable[..., Recipe]
    trains_itself: bool

    @property
    def module(self) -> str:
        return getattr(self.builder, "func", self.builder).__module__

    @property
    def is_built_in(self) -> bool:
        return self.module.startswith("hepnets.")

    @property
    def defaults(self) -> Json:
        return defaults_of(self._functions)

    def settings(self, given: Json) -> Json:
        """Every setting, with the `given` ones checked. A `learning_rate` of None is ignored."""
        given = {n: v for n, v in given.items() if n != "learning_rate" or v is not None}
        return checked(self.name, self._functions, given)

    def inputs_for(self, settings: Json) -> Any:
        """Inputs with a `with_settings` method also follow the settings of their task."""
        inputs = called(self.inputs, settings) if callable(self.inputs) else self.inputs
        return inputs.with_settings(settings) if hasattr(inputs, "with_settings") else inputs

    def recipe_for(self, settings: Json) -> Recipe:
        recipe = called(self.recipe, settings) if callable(self.recipe) else self.recipe
        return replace(recipe, learning_rate=settings.get("learning_rate") or recipe.learning_rate)

    @property
    def _functions(self) -> list[Function]:
        """The functions whose keyword-only arguments are the settings."""
        own = [part for part in (self.inputs, self.builder, self.recipe) if callable(part)]
        if self.trains_itself:
            return own
        rate = partial(_of_every_network, learning_rate=self.recipe_for({}).learning_rate)
        return [*own, rate, self.inputs_for({}).task_settings]


def _of_every_network(*, learning_rate: Positive) -> None: ...


DEFINED: dict[str, dict[str, Definition]] = defaultdict(dict)  # by task, and then by name


def define_model(
    name: str,
    builder: Function,
    *,
    inputs: Inputs | Callable[..., Inputs],
    recipe: Recipe | Callable[..., Recipe] | None = None,
    trains_itself: bool = False,
) -> None:
    """Make a model known to every command and workflow, for the task that its `inputs` are of.

    `builder` takes a sample of the training rows, and gives a Keras model on the placeholders of
    `inputs`. `inputs` and `recipe` may be functions too. The keyword-only arguments of all three
    are the model's settings. If it `trains_itself`, the builder gives a whole predictor instead.
    """
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a model; use letters, digits, '-', '_' and '.'")
    definition = Definition(name, builder, inputs, recipe or Recipe(), trains_itself)
    if trains_itself and not definition.is_built_in:
        raise InputError(f"{name} must be a Keras network, or its run would not open again")
    if not hasattr(taken := definition.inputs_for({}), "task"):
        raise InputError(f"the inputs of {name} must be JetInputs or TrackInputs, not {taken!r}")
    for option in definition.defaults.keys() & {*OPTION_NAMES, "model", "train"}:
        raise InputError(f"{name} cannot have a setting {option!r}, as training takes one too")
    # The same module may define it again, as a notebook does.
    earlier = DEFINED[taken.task].get(name, definition)
    if earlier is not definition and (earlier.is_built_in or earlier.module != definition.module):
        raise InputError(f"the model {name} is defined already, by {earlier.module}")
    DEFINED[taken.task][name] = definition


def definitions(task: str) -> dict[str, Definition]:
    """A task's models by name: the default first, and any ensemble after its members."""
    load_installed_plugins()
    return DEFINED[task]


def definition_of(task: str, model: str) -> Definition:
    if model not in definitions(task):
        error = unknown_name("model", model, definitions(task))
        raise InputError(f"{error} (a model of your own needs --plugin)")
    return definitions(task)[model]


def require_defined(task: str, model: str, folder: object) -> Definition:
    """The definition of a saved model. Without its plugin, its layers could not be opened."""
    if model not in definitions(task):
        raise InputError(
            f"{folder} holds the model {model!r}, which is not built in; name the plugin that "
            "defines it (--plugin FILE_OR_MODULE), or in Python import that first"
        )
    return definitions(task)[model]
