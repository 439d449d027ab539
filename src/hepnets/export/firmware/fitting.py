"""From a teacher and its rows to a student within its budget."""

import warnings
from dataclasses import replace
from typing import Any

from hepnets.core.files import Json
from hepnets.export.firmware.distillation import Course, Lesson, Steering
from hepnets.export.firmware.logic import estimate, simulate, traced
from hepnets.export.firmware.student import Student
from hepnets.export.firmware.students import Plan
from hepnets.export.firmware.synthesis import luts_of, resources
from hepnets.export.firmware.words import Interface
from hepnets.jets.firmware.ports import JetPorts
from hepnets.muons.firmware.ports import MuonPorts
from hepnets.training.protocols import Predictor, TrainingOptions

_EXAMPLE_ROWS = 4000
_MARGIN = 0.96  # of the budget, for the error of the estimate that steers the training
_CORRECTIONS = 2  # further trainings, each a fifth as long, if the result is too large after all


def train_student(
    plan: Plan,
    teacher: Predictor,
    calibration: Json,
    train: Any,
    validation: Any,
    options: TrainingOptions,
) -> tuple[Student, Json]:
    """The student, and its size with the curve of quality against size along the training."""
    taught, reference = teacher.predict(train), teacher.predict(validation)
    ports: Interface = (
        JetPorts.of(calibration, plan.settings["particles"], train.max_particles)
        if "particles" in plan.settings
        else MuonPorts.of(train, taught)
    )
    words = ports.encode(validation)
    circuit = plan.build(ports)
    course = Course.of(
        circuit,
        Lesson(ports.encode(train), *ports.lesson(train, taught)),
        Lesson(words, *ports.lesson(validation, reference)),
    )
    points: list[Json] = []

    def checkpoint(logic: Any) -> float:
        quality = ports.quality(validation, ports.decode(simulate(logic, words)))
        luts = estimate(logic)["estimated_luts"]
        points.append({"estimated_luts": luts, "quality": quality})
        return luts

    steering = Steering(_MARGIN * plan.max_luts, lambda: checkpoint(traced(circuit.model)))
    for this_time in (options, *[_shortened(options, course)] * _CORRECTIONS):
        course.teach(steering, this_time)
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
    student = Student(f"{plan.name}-fixed", ports, logic, examples, circuit.model)
    return student, {"firmware": size, "trade_off": curve}


def _shortened(options: TrainingOptions, course: Course) -> TrainingOptions:
    epochs = options.epochs or course.default_epochs(options.batch_size)
    minutes = options.max_minutes and options.max_minutes / 5
    return replace(options, epochs=-(-epochs // 5), max_minutes=minutes)
