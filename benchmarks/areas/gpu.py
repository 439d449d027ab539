"""Training on one device: its results against the CPU's, and its speed beside PyTorch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from areas.archs import set_case
from areas.muon_networks import GEOMETRIC
from suite.inputs import Inputs
from suite.processes import Call, Environment
from suite.rows import Agreement, Row, Target

CPU = Environment(variables={"JAX_PLATFORMS": "cpu"})
PRECISIONS = {"float32": False, "bfloat16": True}
CHECKED_ROWS = 2000
SPEEDUP, PFN_JETS_A_SECOND = 2, 2e6


@dataclass(frozen=True)
class Device:
    """`work` maps a small and a large batch size to the rows of an epoch."""

    torch_name: str
    ours: Environment
    torch: Environment
    work: dict[int, int]


def checks(inputs: Inputs, device: Device) -> Iterator[Agreement]:
    # A GPU rounds float32 products to TF32 by default, which would hide a small fault.
    exactly = {**device.ours.variables, "JAX_DEFAULT_MATMUL_PRECISION": "highest"}

    def check(
        name: str, unit: str, expected: Call, tolerance: float, **changed: object
    ) -> Agreement:
        ours = Call(expected.job, {**expected.arguments, **changed}, Environment(variables=exactly))
        return Agreement(name, CHECKED_ROWS, unit, ours, "the CPU, float32", expected, tolerance)

    pfn, tracks = set_case(inputs, "PFN"), {"path": inputs.track_file}
    data = {"model": pfn.model, "path": pfn.path, "slots": pfn.slots}
    logits = Call("archs.logits_before_and_after", data, CPU)
    name, reduced = "logits before and after an epoch", pfn.model | {"policy": "mixed_bfloat16"}
    yield check(f"PFN, float32: {name}", "jets", logits, 1e-3)
    yield check(f"PFN, bfloat16: {name}", "jets", logits, 0.05, model=reduced)
    gradients = Call("muon_networks.gnn_outputs_and_gradients", tracks, CPU)
    yield check("GNN, float32: outputs and gradients", "tracks", gradients, 1e-4)
    losses = Call("muon_networks.gnn_losses", tracks | {"bfloat16": False}, CPU)
    yield check("GNN, float32: losses of an epoch", "tracks", losses, 1e-3)
    yield check("GNN, bfloat16: losses of an epoch", "tracks", losses, 0.01, bfloat16=True)


def timings(inputs: Inputs, device: Device) -> Iterator[Row]:
    """The targets are those of a GPU, so a CPU's rows have none."""
    for row in _rows(inputs, device):
        yield row if device.torch_name == "cuda" else replace(row, target=Target())


def _rows(inputs: Inputs, device: Device) -> Iterator[Row]:
    pfn = set_case(inputs, "PFN")
    for (batch, count), (precision, bfloat16) in product(device.work.items(), PRECISIONS.items()):
        name, both = f"batch {batch:,}, {precision}", {"batch_size": batch, "bfloat16": bfloat16}
        for_torch = both | {"device": device.torch_name}

        model = pfn.model | {"policy": "mixed_bfloat16" if bfloat16 else "float32"}
        fit = pfn.call("run", method="fit", model=model, batch_size=batch, dtype="float32")
        ours = replace(fit, environment=device.ours)
        seconds_each = 1 / PFN_JETS_A_SECOND if batch == max(device.work) else None
        for layout, padded in {"padded jets": True, "real particles": False}.items():
            arguments = {"padded": padded, "path": pfn.path, **for_torch}
            sides = ours, "PyTorch", [Call("torch_pfn.fit", arguments, device.torch)]
            target = Target(SPEEDUP, seconds_each=seconds_each)
            yield Row(f"PFN, {name}; peer on {layout}", [count], "jets", *sides, target)

        own, peers = {"path": inputs.track_file}, {"path": inputs.track_features}
        ours = Call("muon_networks.fit", {"model": "gnn", **own, **both}, device.ours)
        peer = Call("torch_muons.fit", {"model": "gnn", **peers, **for_torch}, device.torch)
        yield Row(f"GNN, {name}", [count], "tracks", ours, GEOMETRIC, [peer], Target(SPEEDUP))
