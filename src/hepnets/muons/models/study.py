"""The networks of the study, as Keras models from raw hits to pT.

Each builder takes the training tracks, which fix the scaling and the known station
combinations. A model's inputs are {"hits": (batch, 5, 7)}, and for `fcnn` also "road". Its
outputs are "pt" (batch,) in GeV and the heads that training uses (see `losses`).

target: "pt", or "inverse-pt" for a sigmoid head on 1/pT.
phi:    "relative" to the track's first hit, or "absolute" as in the study.
conv:   the graph layer: "mpl", "gatv2", "supergat" or "egconv".
edges:  the graph, as (sender, receiver) pairs or as text (see `parse_edges`).
"""

import keras
from keras import layers, ops

from hepnets.errors import check_choice
from hepnets.layers import Tensor
from hepnets.layers.graph import CONVS, AttentionPooling
from hepnets.layers.graph.edges import EdgeList
from hepnets.layers.scaling import Standardise
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.models.combinations import guarded
from hepnets.muons.models.image import TinyImageConv, TinyImagePool
from hepnets.muons.models.stations import StationFeatures
from hepnets.muons.tracks import Tracks

HITS, WITH_ROAD = TrackInputs(), TrackInputs(road=True)
STATION_CHAIN = "0-1 1-2 2-3"
# φ, θ and front say where a hit is; bend, ring, time and mask follow from that.
FEATURE_GRAPH = "0-1 0-2 1-2 2>3 2>4 2>5 2>6"
TARGETS = ("pt", "inverse-pt")
# A linear head can give any number, and a sigmoid one 0; no endcap muon is outside this range.
_PT_RANGE_GEV = (1.0, 7000.0)


def fcnn(train: Tracks, *, target: str = "pt", phi: str = "relative") -> keras.Model:
    """Five dense layers on the 28 station features and the three road variables."""
    given, stations = _inputs(train, phi, WITH_ROAD)
    scaled_road = Standardise.fitted_to(train.road)(given["road"])
    embedding = _dense_embedding(layers.Concatenate()([layers.Flatten()(stations), scaled_road]))
    return _model("fcnn", train, given, embedding, [target])


def cnn(train: Tracks, *, target: str = "pt", phi: str = "relative") -> keras.Model:
    """Six 2 × 2 convolutions on the image of 7 features by 4 stations."""
    given, stations = _inputs(train, phi)
    return _model("cnn", train, given, _image_embedding(stations), [target])


def gnn(
    train: Tracks,
    *,
    target: str = "pt",
    phi: str = "relative",
    conv: str = "mpl",
    edges: EdgeList = STATION_CHAIN,
) -> keras.Model:
    """Four graph layers and two attention poolings, with the stations as nodes.

    A missing station stays in the graph, marked by its mask, and passes messages on.
    """
    given, stations = _inputs(train, phi)
    return _model("gnn", train, given, _graph_embedding(stations, conv, edges), [target])


def gnn_features(
    train: Tracks,
    *,
    target: str = "pt",
    phi: str = "relative",
    conv: str = "mpl",
    edges: EdgeList = FEATURE_GRAPH,
) -> keras.Model:
    """`gnn` with the seven features as nodes, each holding its values in the four stations."""
    given, stations = _inputs(train, phi)
    embedding = _graph_embedding(layers.Permute((2, 1))(stations), conv, edges)
    return _model("gnn-features", train, given, embedding, [target])


def gnn_multitask(
    train: Tracks, *, phi: str = "relative", conv: str = "mpl", edges: EdgeList = STATION_CHAIN
) -> keras.Model:
    """`gnn` with a second head, on 1/pT, that serves only to train it."""
    given, stations = _inputs(train, phi)
    embedding = _graph_embedding(stations, conv, edges)
    return _model("gnn-multitask", train, given, embedding, list(TARGETS))


def fusion_features(
    train: Tracks, *, phi: str = "relative", conv: str = "mpl", edges: EdgeList = STATION_CHAIN
) -> keras.Model:
    """Both heads on the joined embeddings of the graph, image and dense networks."""
    given, stations = _inputs(train, phi)
    embeddings = [
        _graph_embedding(stations, conv, edges),
        _image_embedding(stations),
        _dense_embedding(layers.Flatten()(stations)),
    ]
    joined = layers.Concatenate()(embeddings)
    return _model("fusion-features", train, given, joined, list(TARGETS))


def _inputs(train: Tracks, phi: str, inputs: TrackInputs = HITS) -> tuple[dict, Tensor]:
    check_choice("phi", phi, ("absolute", "relative"))
    given = inputs.placeholders(train)
    return given, StationFeatures.fitted(train, relative_phi=phi == "relative")(given["hits"])


def _dense_embedding(x: Tensor) -> Tensor:
    for units in (512, 256, 128, 128, 128):
        x = layers.Dense(units, "relu")(x)
    return x


def _image_embedding(stations: Tensor) -> Tensor:
    x = ops.expand_dims(layers.Permute((2, 1))(stations), -1)
    for filters in (64, 128):
        x = TinyImageConv(filters)(x)
    x = TinyImagePool()(x)
    for filters in (256, 256, 128, 128):
        x = TinyImageConv(filters)(x)
    x = layers.Dense(256, "relu")(layers.Flatten()(x))
    return layers.Dense(128, "relu")(layers.Dropout(0.5)(x))


def _graph_embedding(x: Tensor, conv: str, edges: EdgeList) -> Tensor:
    check_choice("conv", conv, CONVS)
    pooled = []
    for widths in ((128, 64), (64, 64)):
        for units in widths:
            x = CONVS[conv](units, edges, "relu")(x)
        pooled.append(AttentionPooling()(x))
    return layers.Concatenate()(pooled)


def _head(embedding: Tensor, target: str) -> Tensor:
    x = layers.Dense(16, "relu")(layers.Dense(128, "relu")(embedding))
    activation = None if target == "pt" else "sigmoid"
    return layers.Dense(1, activation, name=head_name(target))(layers.Dense(16)(x))


def head_name(target: str) -> str:
    return f"{target.replace('-', '_')}_head"


def _model(
    name: str, train: Tracks, inputs: dict[str, Tensor], embedding: Tensor, targets: list[str]
) -> keras.Model:
    """A head for each target; the first one gives the pT."""
    check_choice("target", targets[0], TARGETS)
    heads = {head_name(target): _head(embedding, target) for target in targets}
    first = heads[head_name(targets[0])][:, 0]
    pt = ops.clip(first if targets[0] == "pt" else ops.reciprocal(first), *_PT_RANGE_GEV)
    return keras.Model(inputs, heads | guarded({"pt": pt}, inputs["hits"], train), name=name)
