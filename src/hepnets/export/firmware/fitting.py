"""From a teacher and its rows to a student within its budget."""

import math
import warnings
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from hepnets.core.files import Json
from hepnets.core.settings import called
from hepnets.export.firmware.circuit import Circuit
from hepnets.export.firmware.logic import estimate, exact_outputs, simulate, traced
from hepnets.export.firmware.steering import Steering
from hepnets.export.firmware.student import Student
from hepnets.export.firmware.students import Plan
from hepnets.export.firmware.synthesis import luts_of, resources
from hepnets.training.batches import Examples, Labelled
from hepnets.training.fit import fit_network
from hepnets.training.protocols import Predictor, TrainingOptions
from hepnets.training.recipe import Recipe

_RECIPE = Recipe(
    optimizer=keras.optimizers.Adam, learning_rate=0.004, batch_size=512, rows_per_call=32768
)
_DEFAULT_STEPS, _MOST_EPOCHS = 200_000, 400
_EXAMPLE_ROWS = 4000
_MARGIN = 0.96  # of the budget, for the error of the estimate that steers the training
_CORRECTIONS = 2  # further trainings, each a fifth as long, if the result is too large after all


def train_student(
    plan: Plan, teacher: Predictor, train: Any, validation: Any, options: TrainingOptions
) -> tuple[Student, Json]:
    """The student, and its size with the curve of quality against size along the training."""
    taught, reference = teacher.predict(train), teacher.predict(validation)
    ports = plan.ports.fitted_to(train, taught)
    words, circuit = ports.encode(validation), called(plan.builder, plan.settings, ports)
    examples = (
        _examples(circuit, ports.encode(train), *ports.targets(train, taught)),
        _examples(circuit, words, *ports.targets(validation, reference)),
    )
    points: list[Json] = []

    def checkpoint(logic: Any) -> float:
        quality = ports.quality(validation, ports.decode(simulate(logic, words)))
        luts = estimate(logic)["estimated_luts"]
        points.append({"estimated_luts": luts, "quality": quality})
        return luts

    core = keras.Model(tuple(circuit.features), circuit.head, name="fixed-point")
    aim_luts = _MARGIN * plan.max_luts
    steering = Steering.of(core, aim_luts, lambda: checkpoint(traced(circuit.model)))
    for this_time in _trainings(options, len(train)):
        fit_network(core, *examples, replace(_RECIPE, loss=circuit.loss, steer=steering), this_time)
        logic = traced(circuit.model)
        estimated, size = checkpoint(logic), resources(logic, ports, progress=options.progress)
        if luts_of(size) <= plan.max_luts:
            break
        corrected_luts = aim_luts * estimated / luts_of(size)
        steering = replace(steering, aim_luts=corrected_luts, start_factor=1.0, done=0.0)
    else:
        warnings.warn(
            f"the student takes {luts_of(size):,} LUTs, over the {plan.max_luts:,} allowed; "
            "train it for longer, or allow more",
            stacklevel=2,
        )
    some_words = words[:: math.ceil(len(words) / _EXAMPLE_ROWS)]
    curve = {
        "quality": ports.quality_name,
        "teacher": ports.quality(validation, reference),
        "max_luts": plan.max_luts,
        "points": points,
    }
    student = Student(plan.name, ports, logic, some_words, circuit.model)
    return student, {"firmware": size, "trade_off": curve}


def _examples(
    circuit: Circuit, words: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> Examples:
    """The inputs of the learning layers, computed once by the fixed logic, with their targets."""
    features = exact_outputs(keras.Model(circuit.model.input, circuit.features), words)
    labelled = Labelled(
        lambda rows: tuple(feature[rows] for feature in features),
        targets.astype(np.float32),
        weights / weights.mean(),
    )
    return Examples.in_memory(len(words), labelled)


def _trainings(options: TrainingOptions, rows: int) -> list[TrainingOptions]:
    """The options of the main training, and then of each correction."""
    steps_per_epoch = math.ceil(rows / (options.batch_size or _RECIPE.batch_size))
    epochs = options.epochs or min(math.ceil(_DEFAULT_STEPS / steps_per_epoch), _MOST_EPOCHS)
    minutes = options.max_minutes and options.max_minutes / 5
    shorter = replace(options, epochs=math.ceil(epochs / 5), max_minutes=minutes)
    return [replace(options, epochs=epochs), *[shorter] * _CORRECTIONS]
