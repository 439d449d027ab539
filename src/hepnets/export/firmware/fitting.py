"""From a teacher and its rows to a student within its budget."""

import math
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np

from hepnets.core.files import Json
from hepnets.core.settings import called
from hepnets.data.rows import Columns
from hepnets.export.firmware.circuit import Circuit
from hepnets.export.firmware.logic import estimate, exact_outputs, simulate, traced
from hepnets.export.firmware.optimizer import COOL_DOWN, LEARNING_RATE, SettlingAdam
from hepnets.export.firmware.steering import Steering
from hepnets.export.firmware.student import Student
from hepnets.export.firmware.students import Plan
from hepnets.export.firmware.synthesis import luts_of, resources
from hepnets.training.batches import Examples, Labelled
from hepnets.training.fit import fit_network
from hepnets.training.protocols import Predictor, TrainingOptions
from hepnets.training.recipe import Recipe

_RECIPE = Recipe(
    learning_rate=LEARNING_RATE, batch_size=512, cool_down=COOL_DOWN, rows_per_call=32768
)
_DEFAULT_STEPS, _MOST_EPOCHS = 200_000, 400
_EXAMPLE_ROWS = 4000
_VARIATION_WEIGHT = 0.25  # beside a row of the files
_FIRST_AIM = 1.02  # of the budget, since settling takes 5 to 10% off
_CORRECTIONS = 2  # further trainings, each a fifth as long, if the result is too large after all
_MARGIN = 0.96  # of the budget, for which they aim

Lesson = tuple[np.ndarray, np.ndarray, np.ndarray]  # input words, targets and weights


def train_student(
    plan: Plan, teacher: Predictor, train: Any, validation: Any, options: TrainingOptions
) -> tuple[Student, Json]:
    """The student, and its size with the curve of quality against size along the training."""
    taught, reference = teacher.predict(train), teacher.predict(validation)
    ports = plan.ports.fitted_to(train, taught)
    words, circuit = ports.encode(validation), called(plan.builder, plan.settings, ports)

    def lesson(rows: Any, taught: Columns, weight: float = 1.0) -> Lesson:
        targets, weights = ports.targets(rows, taught)
        return ports.encode(rows), targets.astype(np.float32), weight * weights

    varied = circuit.variations(train, taught)
    further = (lesson(rows, teacher.predict(rows), _VARIATION_WEIGHT) for rows in varied)
    examples = _examples(circuit, lesson(train, taught), *further)
    held_out = _examples(circuit, lesson(validation, reference))
    points: list[Json] = []

    def checkpoint(logic: Any) -> float:
        quality = ports.quality(validation, ports.decode(simulate(logic, words)))
        luts = estimate(logic)["estimated_luts"]
        points.append({"estimated_luts": luts, "quality": quality})
        return luts

    core = keras.Model(tuple(circuit.features), circuit.head, name="fixed-point")
    aim_luts = _FIRST_AIM * plan.max_luts
    steering = Steering.of(core, aim_luts, lambda: checkpoint(traced(circuit.model)))
    recipe = replace(_RECIPE, optimizer=partial(SettlingAdam, core), loss=circuit.loss)
    for this_time in _trainings(options, examples.rows.count):
        fit_network(core, examples, held_out, replace(recipe, steer=steering), this_time)
        model = circuit.calibrated(train) if circuit.calibrated else circuit.model
        logic = traced(model)
        checkpoint(logic)
        size = resources(logic, ports, progress=options.progress)
        if luts_of(size) <= plan.max_luts:
            break
        corrected_luts = steering.aim_luts * _MARGIN * plan.max_luts / luts_of(size)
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
    student = Student(plan.name, ports, logic, some_words, model)
    return student, {"firmware": size, "trade_off": curve}


def _examples(circuit: Circuit, *lessons: Lesson) -> Examples:
    """The inputs of the learning layers, computed once by the fixed logic, with their targets."""
    words, targets, weights = map(np.concatenate, zip(*lessons, strict=True))
    features = exact_outputs(keras.Model(circuit.model.input, circuit.features), words)
    labelled = Labelled(
        lambda rows: tuple(feature[rows] for feature in features),
        targets,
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
