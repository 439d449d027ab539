"""Time every feature of hepnets, beside its peer where it has one, and print Markdown tables.

A row whose peer's interpreter is not given shows hepnets alone.
"""

import tempfile
from pathlib import Path

from areas import archs, arrays, muon_networks, readers, workflows
from suite.inputs import Inputs
from suite.processes import OURS, PEER_AT_ITS_BEST, Environment
from suite.running import describe_machine, new_parser, run_tables


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--energyflow-python", metavar="PYTHON", help="with energyflow[archs]")
    options = parser.parse_args()
    energyflow = Environment(options.energyflow_python, PEER_AT_ITS_BEST)
    torch = Environment(options.torch_python, PEER_AT_ITS_BEST)
    machine = describe_machine(
        [
            (OURS, ["hepnets", "keras", "jax", "numpy"]),
            (energyflow, ["energyflow", "tensorflow"]),
            (torch, ["torch", "torch-geometric"]),
        ]
    )
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder), options.seed, options.jets)
        tables = {
            "Architectures": archs.rows(inputs, energyflow),
            "Muon networks": muon_networks.rows(inputs, torch),
            "Arrays and metrics": arrays.rows(inputs, energyflow),
            "Readers": readers.rows(inputs),
            "Workflows": workflows.rows(inputs),
        }
        run_tables(tables, f"{machine} {inputs.origin}", options)


if __name__ == "__main__":
    main()
