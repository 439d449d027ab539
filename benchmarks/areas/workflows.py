"""Every command, and the function behind it, from files to files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from suite.inputs import Inputs
from suite.processes import HEPNETS, Call, Command, run_command
from suite.rows import Row, Target, small_and_large

POSITIONAL = ("run", "files", "file")


@dataclass(frozen=True)
class Task:
    name: str
    unit: str
    small: int
    file: Callable[[int], Path]
    compared: Sequence[str]


def rows(inputs: Inputs) -> Iterator[Row]:
    helping = Command([HEPNETS, "--help"])
    yield Row("`--help`", [1], "", helping, target=Target(seconds_each=0.3), shows="total")
    jets = Task("jets", "jets", 10_000, inputs.jet_file, ["flow", "linear"])
    muons = Task("muons", "tracks", 30_000, inputs.track_file, ["compact", "bdt"])
    for task in (jets, muons):
        yield from task_rows(inputs, task)
    yield from simulation_rows(inputs)
    if find_spec("hgq"):
        yield from firmware_rows(inputs, muons)


def task_rows(inputs: Inputs, task: Task) -> Iterator[Row]:
    sizes, folder = small_and_large(task.small), inputs.new_path()
    training = {"task": task.name, "files": task.file, "out": folder, "epochs": 1}
    using = {"run": trained(inputs, task), "files": task.file}
    kept = _kept_as(inputs, f"{task.name}-run")
    yield from both_ways(f"{task.name}: `train`", sizes, task.unit, "train", training, out=kept)
    for command, arguments in {
        "compare": training | {"models": task.compared},
        "evaluate": using | {"out": folder},
        "predict": using | {"out": inputs.new_path(".csv")},
        "inspect": {"file": task.file},
    }.items():
        yield from both_ways(f"{task.name}: `{command}`", sizes, task.unit, command, arguments)
    if find_spec("onnx"):
        arguments = {"run": using["run"], "to": "onnx", "out": inputs.new_path(".onnx")}
        yield from both_ways(f"{task.name}: `export` to ONNX", [1], "", "export", arguments)


def firmware_rows(inputs: Inputs, task: Task) -> Iterator[Row]:
    """One epoch makes a poor circuit, so the budget of LUTs is lifted."""
    arguments = {"run": trained(inputs, task), "files": task.file, "epochs": 1, "max_luts": 10**6}
    into, kept = {"out": inputs.new_path()}, _kept_as(inputs, "student")
    both = "muons: `quantize`", small_and_large(task.small), task.unit, "quantize"
    in_python, command = both_ways(*both, arguments | into, out=kept)
    # Each run takes half a minute to compile, so the two ways share the two sizes.
    yield replace(command, sizes=command.sizes[:1])
    yield replace(in_python, sizes=in_python.sizes[1:])
    student = made_once(inputs, f"student-{task.small}", task.small, "quantize", arguments)
    exporting = {"run": student, "to": "verilog", **into}
    yield from both_ways("muons: `export` to Verilog", [1], "", "export", exporting)


def simulation_rows(inputs: Inputs) -> Iterator[Row]:
    seed, out = inputs.seed, inputs.new_path(".npz")
    call = {"function": "muons.simulate_to_file", "path": out, "tracks": _itself, "seed": seed}
    words = [HEPNETS, "muons", "simulate", "--tracks", _itself, "--seed", seed, "--out", out]
    sizes, target = small_and_large(50_000), Target(seconds_each=1 / 50_000)
    yield from pair("muons: `simulate`", sizes, "tracks", call, words, target=target)
    if find_spec("pythia8mc"):
        arguments = {"process": "top", "jets": _itself, "seed": seed, "out": out}
        words = command_words("generate", {"task": "jets", **arguments})
        call = {"function": "jets.generate", **arguments}
        yield from pair("jets: `generate` tops", small_and_large(100), "jets", call, words)


def both_ways(
    name: str, sizes: Sequence[int], unit: str, command: str, arguments: dict[str, Any], **own: Any
) -> Iterator[Row]:
    """`own` replaces arguments for the command alone."""
    call = {"function": f"workflows.{command}", **arguments}
    return pair(name, sizes, unit, call, command_words(command, arguments | own), shows="total")


def pair(
    name: str, sizes: Sequence[int], unit: str, call: dict[str, Any], words: list[Any], **more: Any
) -> Iterator[Row]:
    yield Row(f"{name}, Python", sizes, unit, Call("library.workflow", call), once=True, **more)
    yield Row(f"{name}, command", sizes, unit, Command(words), once=True, **more)


def command_words(command: str, arguments: dict[str, Any]) -> list[Any]:
    """The command line that means what a function's arguments do."""
    options = dict(arguments)
    words = [HEPNETS, options.pop("task"), command] if "task" in options else [HEPNETS, command]
    words += [options.pop(name) for name in POSITIONAL if name in options]
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}", ",".join(value) if name == "models" else value]
    return words


def trained(inputs: Inputs, task: Task) -> Callable[[int], Path]:
    arguments = {"task": task.name, "files": task.file, "epochs": 1}
    return made_once(inputs, f"{task.name}-run-{task.small}", task.small, "train", arguments)


def made_once(
    inputs: Inputs, name: str, size: int, command: str, arguments: dict[str, Any]
) -> Callable[[int], Path]:
    """An argument that names a run folder, which the command writes when it is first needed."""

    def write(path: Path) -> None:
        run_command(Command(command_words(command, arguments | {"out": path})), size)

    return lambda _: inputs.file(name, write)


def _kept_as(inputs: Inputs, name: str) -> Callable[[int], Path]:
    """Where a command's run folder is found by `made_once`, which then has nothing to do."""
    return lambda size: inputs.folder / f"{name}-{size}"


def _itself(size: int) -> int:
    return size
