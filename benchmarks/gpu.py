"""Check a GPU's results against the CPU's, and time PFN and GNN training beside PyTorch.

`--device cpu` runs the same code on small inputs, to show that it works, and judges no speed.
"""

import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from areas.gpu import CPU, Device, checks, timings
from suite.inputs import Inputs
from suite.processes import PEER_AT_ITS_BEST, Call, Environment, Workers
from suite.running import describe_machine, new_parser, run_tables


def one_gpu(torch_python: str | None) -> Device:
    """hepnets would use every GPU, and JAX would take most of the memory that the peer needs."""
    first = {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}
    ours = Environment(variables=first | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    torch = Environment(torch_python, first | PEER_AT_ITS_BEST)
    return Device("cuda", ours, torch, {500: 200_000, 20_000: 1_000_000})


def gpu_name(device: Device) -> str:
    """Both libraries would fall back to the CPU, whose figures must not pass for a GPU's."""
    with closing(Workers()) as workers:
        platform, name = workers.value(Call("machine.jax_device", {}, device.ours))
        if platform != "gpu":
            sys.exit("JAX finds no GPU: install the `cuda` extra, or rehearse with --device cpu")
        asking = Call("machine.torch_has_gpu", {}, device.torch)
        if device.torch.python and not workers.value(asking):
            sys.exit(f"{device.torch.python}: its PyTorch finds no GPU")
    return name


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    options = parser.parse_args()
    if options.device == "gpu":
        device = one_gpu(options.torch_python)
        name = gpu_name(device)
    else:
        torch = Environment(options.torch_python, PEER_AT_ITS_BEST)
        device, name = Device("cpu", CPU, torch, {500: 2000, 2000: 4000}), "CPU, not a GPU"
    machine = describe_machine(
        [(CPU, ["hepnets", "keras", "jax"]), (device.torch, ["torch", "torch-geometric"])]
    )
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder), options.seed, options.jets)
        tables = {
            f"Results ({name})": checks(inputs, device),
            f"Training ({name})": timings(inputs, device),
        }
        run_tables(tables, f"{machine} {inputs.origin}", options)


if __name__ == "__main__":
    main()
