"""Peak memory of the commands up to ten million rows, and training speed beside data in memory.

It writes about 30 GB to the temporary folder.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from areas.workflows import command_words, made_once
from suite.inputs import Inputs
from suite.jet_formats import write_jetclass_root
from suite.processes import OURS, Call, Command
from suite.rows import Row, Target, small_and_large
from suite.running import describe_machine, new_parser, run_tables

MILLION = 1_000_000
JETS_IN_A_FILE = 100_000


def jet_files(inputs: Inputs, count: int) -> Path:
    """A pattern for files like JetClass's: ROOT, with one class each."""
    size = min(JETS_IN_A_FILE, count // 2)

    def write(number: int, path: Path) -> None:
        write_jetclass_root(inputs.jets(size, number, label=number % 2), path)

    folder = inputs.file(f"jets-{count}", Path.mkdir)
    for number in range(count // size):
        file = inputs.file(f"jets-{size}-{number}.root", partial(write, number))
        inputs.file(
            f"{folder.name}/class{number % 2}-{number}.root", lambda p, f=file: p.symlink_to(f)
        )
    return folder / "*.root"


def command_rows(inputs: Inputs, task: str, unit: str, files: Callable) -> Iterator[Row]:
    training = {"task": task, "files": files, "epochs": 1}
    using = {"run": made_once(inputs, f"{task}-run", 20_000, "train", training), "files": files}
    for command, arguments in {
        "train": training | {"out": inputs.new_path()},
        "evaluate": using | {"out": inputs.new_path()},
        "predict": using | {"out": inputs.new_path(".parquet")},
    }.items():
        words = Command(command_words(command, arguments))
        yield Row(f"{task}: `{command}`", small_and_large(MILLION), unit, words, once=True)


def epoch_rows(task: str, unit: str, files: Callable, models: dict[str, int]) -> Iterator[Row]:
    for model, size in models.items():
        streamed, held = (
            Call("streams.epoch", {"task": task, "model": model, "files": files, "held": held})
            for held in (False, True)
        )
        yield Row(f"`{model}`", [size], unit, streamed, "in memory", [held], Target(0.85))


def main() -> None:
    options = new_parser(__doc__).parse_args()
    machine = describe_machine([(OURS, ["hepnets", "keras", "jax"])])
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder), options.seed, options.jets)
        jets, tracks = partial(jet_files, inputs), inputs.track_file
        tables = {
            "An epoch from a stream": [
                *epoch_rows("jets", "jets", jets, {"flow": MILLION, "dnn": MILLION}),
                *epoch_rows("muons", "tracks", tracks, {"compact": MILLION}),
            ],
            "Commands": [
                *command_rows(inputs, "jets", "jets", jets),
                *command_rows(inputs, "muons", "tracks", tracks),
            ],
        }
        run_tables(tables, f"{machine} {inputs.origin}", options)


if __name__ == "__main__":
    main()
