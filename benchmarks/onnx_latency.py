"""One track through the exported `gnn` and `compact`, beside the GNN in PyTorch Geometric.

    python benchmarks/onnx_latency.py --peer-python /path/to/torch-environment/bin/python

All take turns on the same simulated tracks, and each ratio is taken within one round. The exported
models go from raw hits to their final columns; the peer gets standardised features in graphs that
are built in advance. The weights are random.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from hepnets.muons import models, simulate  # isort: skip  (chooses the Keras backend)

import keras
import numpy as np
import onnx
import onnxruntime
from gnn_speed import weights_in_peer_order
from peers import ratio, worker

from hepnets.export import to_onnx

CALLS = 500


def open_session(path: Path) -> tuple[onnxruntime.InferenceSession, int]:
    """A session on one thread, as in a trigger, and the number of operators that it runs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.optimized_model_filepath = str(path.with_suffix(".optimised.onnx"))
    session = onnxruntime.InferenceSession(path, options)
    return session, len(onnx.load(options.optimized_model_filepath).graph.node)


def seconds_a_track(session: onnxruntime.InferenceSession, batches: list[np.ndarray]) -> float:
    start = time.perf_counter()
    for hits in batches:
        session.run(None, {"hits": hits})
    return (time.perf_counter() - start) / sum(map(len, batches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-python", required=True, help="a Python with torch_geometric")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(0)
    tracks = simulate(CALLS, seed=0)
    hits = np.ascontiguousarray(tracks.slot_hits(5))
    networks = {name: models.build(name, tracks) for name in ("gnn", "compact")}
    generator = np.random.default_rng(0)
    sessions, alone, batched = {}, defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for name, network in networks.items():
            # The export would leave out the zero biases of an untrained network.
            for weight in network.model.weights:
                weight.assign(weight + generator.normal(0, 0.01, weight.shape))
            to_onnx(network, Path(folder, f"{name}.onnx"))
            sessions[name] = open_session(Path(folder, f"{name}.onnx"))
        gnn = networks["gnn"].model
        weights = [weight.numpy() for weight in weights_in_peer_order(gnn)]
        nodes = np.asarray(gnn.get_layer("stations")(hits))
        np.savez(Path(folder, "peer.npz"), *weights, nodes=nodes, pt=tracks.pt_gev)
        with worker(arguments.peer_python, "gnn_peer.py", Path(folder, "peer.npz")) as ask:
            for _ in range(1 + arguments.rounds):  # the first warms up
                alone["peer"].append(ask("one_track", CALLS))
                for name, (session, _) in sessions.items():
                    batched[name].append(seconds_a_track(session, np.split(hits, 5) * 4))
                    alone[name].append(seconds_a_track(session, list(hits[:, None])))

    peer = alone["peer"][1:]
    print(f"PyTorch Geometric: {1e6 * np.median(peer):,.0f} µs for one track")
    print("| Model | Operators | One track | Times faster (range) | A track in a batch of 100 |")
    print("|---|---|---|---|---|")
    for name, (_, operators) in sessions.items():
        one, many = (f"{1e6 * np.median(t[name][1:]):.1f} µs" for t in (alone, batched))
        print(f"| `{name}` | {operators} | {one} | {ratio(alone[name][1:], peer)} | {many} |")


if __name__ == "__main__":
    main()
