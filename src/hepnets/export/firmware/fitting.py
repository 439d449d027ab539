"""From a teacher and its rows to a student within its budget."""

import warnings
from dataclasses import replace
from typing import Any

from hepnets.core.files import Json
from hepnets.core.settings import called
from hepnets.export.firmware.distillation import Distillation, Steering, examples_for
from hepnets.export.firmware.logic import estimate, simulate, traced
from hepnets.export.firmware.student import Student
from hepnets.export.firmware.students import Plan
from hepnets.export.firmware.synthesis import luts_of, resources
from hepnets.training.protocols import Predictor, TrainingOptions

_EXAMPLE_ROWS = 4000
_MARGIN = 0.96  # of the budget, for the error of the estimate that steers the training
_CORRECTIONS = 2  # further trainings, each a fifth as long, if the result is too large after all


def train_student(
    plan: Plan,
    teacher: Predictor,
    train: Any,
    validation: Any,
    options: TrainingOptions,
) -> tuple[Student, Json]:
    """The student, and its size with the curve of quality against size along the training."""
    taught, reference = teacher.predict(train), teacher.predict(validation)
    ports = plan.ports.fitted_to(train, taught)
    words, circuit = ports.encode(validation), called(plan.builder, plan.settings, ports)
    distillation = Distillation(
        circuit,
        examples_for(circuit, ports.encode(train), *ports.targets(train, taught)),
        examples_for(circuit, words, *ports.targets(validation, reference)),
    )
    points: list[Json] = []

    def checkpoint(logic: Any) -> float:
        quality = ports.quality(validation, ports.decode(simulate(logic, words)))
        luts = estimate(logic)["estimated_luts"]
        points.append({"estimated_luts": luts, "quality": quality})
        return luts

    steering = Steering(_MARGIN * plan.max_luts, lambda: checkpoint(traced(circuit.model)))
    for this_time in (options, *[_shortened(options, distillation)] * _CORRECTIONS):
        distillation.run(steering, this_time)
        logic = traced(circuit.model)
        estimated, size = checkpoint(logic), resources(logic, ports, progress=options.progress)
        if luts_of(size) <= plan.max_luts:
            break
        steering.hold_at(_MARGIN * plan.max_luts * estimated / luts_of(size))
    else:
        warnings.warn(
            f"the student takes {luts_of(size):,} LUTs, over the {plan.max_luts:,} allowed; "
            "train it for longer, or allow more",
            stacklevel=2,
        )
    examples = words[:: -(-len(words) // _EXAMPLE_ROWS)]
    curve = {
        "quality": ports.quality_name,
        "teacher": ports.quality(validation, reference),
        "max_luts": plan.max_luts,
        "points": points,
    }
    student = Student(plan.name, ports, logic, examples, circuit.model)
    return student, {"firmware": size, "trade_off": curve}


def _shortened(options: TrainingOptions, distillation: Distillation) -> TrainingOptions:
    epochs = options.epochs or distillation.default_epochs(options.batch_size)
    minutes = options.max_minutes and options.max_minutes / 5
    return replace(options, epochs=-(-epochs // 5), max_minutes=minutes)
