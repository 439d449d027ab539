"""The trigger's deployed baseline: boosted trees, a forest for each set of stations."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import xgboost
from threadpoolctl import ThreadpoolController

from hepnets.core.cores import usable_cores
from hepnets.core.files import Json, atomic_path, read_json, reading, write_json
from hepnets.data.rows import Columns
from hepnets.errors import InputError
from hepnets.muons.inputs import TrackInputs
from hepnets.muons.stand_ins import with_stand_ins
from hepnets.muons.tracks import BEND, CSC_SLOTS, FRONT, MASK, PHI, RING, THETA, Tracks
from hepnets.training.protocols import History, Predictor, TrainingOptions
from hepnets.training.streams import Stream, blockwise, loaded

_TREES = 400
_PT_RANGE_GEV = (1.5, 128.0)  # the lower end only keeps the weight 1 / log₂ pT finite
# XGBoost's usual 256 bins would merge the small φ differences that tell high momenta apart.
_PARAMETERS = {"max_depth": 5, "learning_rate": 0.1, "tree_method": "hist", "max_bin": 1024}
# XGBoost's own threads wait by spinning, which is ten times slower on a shared machine; and in a
# forked process they hang.
_ONE_THREAD: Json = {"nthread": 1}
_OPENMP = ThreadpoolController().select(user_api="openmp")
_INDEX_FILE = "forests.json"
_CHUNK_TRACKS = 1 << 16


class Forests(Predictor[Tracks]):
    """Least squares on log₂ pT. ME1/1 and ME1/2 are one station, told apart by the ring."""

    kind = "forests"
    inputs: TrackInputs

    def __init__(self, words: str = "study") -> None:
        self.inputs = TrackInputs(times=False, words=words)
        self.known: list[int] = []
        self.forests: dict[int, xgboost.Booster] = {}

    def fit(
        self,
        train: Tracks | Stream[Tracks],
        validation: Tracks | Stream[Tracks],
        options: TrainingOptions,
    ) -> History:
        """Each forest keeps as many of its 400 trees as did best on `validation`."""
        tracks, others = self._seen(loaded(train)), self._seen(loaded(validation))
        seconds = 60 * (options.max_minutes or np.inf)
        deadline = time.monotonic() + seconds
        self.known = np.unique(tracks.combination).tolist()
        train_modes, validation_modes = _modes(tracks), _modes(others)

        def grow(mode: int) -> xgboost.Booster:
            rows, held_out = train_modes == mode, validation_modes == mode
            # A forest that starts late still gets its tracks' share of the time.
            own_deadline = max(deadline, time.monotonic() + seconds * rows.mean())
            watched = _matrix(others, held_out, mode) if held_out.any() else None
            return _grow(_matrix(tracks, rows, mode), watched, own_deadline)

        modes = np.unique(train_modes)[::-1].tolist()  # the commonest, all stations, starts first
        self.forests = dict(zip(modes, _side_by_side(grow, modes), strict=True))
        return {}

    @blockwise
    def predict(self, data: Tracks) -> Columns:
        pt = np.full(len(data), np.nan, np.float32)

        def fill(start: int) -> None:
            chunk = self._seen(data[start : start + _CHUNK_TRACKS])
            modes, known = _modes(chunk), np.isin(chunk.combination, self.known)
            for mode in np.unique(modes[known]).tolist():
                rows = np.flatnonzero(known & (modes == mode))
                features = _features(chunk, rows, mode)
                pt[start + rows] = 2 ** self.forests[mode].inplace_predict(features)

        _side_by_side(fill, range(0, len(data), _CHUNK_TRACKS))
        return {"pt": pt}

    def interface(self, examples: Tracks | None) -> NoReturn:
        raise InputError(
            "bdt is not exported: it is no neural network but a forest for each station "
            "combination, which XGBoost's own C library loads from the run's model folder"
        )

    def save(self, folder: Path) -> None:
        for mode, forest in self.forests.items():
            with atomic_path(_forest_file(folder, mode)) as scratch:
                forest.save_model(scratch)
        index = {"combinations": self.known, "modes": [*self.forests], "words": self.inputs.words}
        write_json(folder / _INDEX_FILE, index)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with reading(folder / _INDEX_FILE, "a list of forests"):
            index = read_json(folder / _INDEX_FILE)
            opened = cls(index.get("words", "study"))
            opened.known = index["combinations"]
            files = {mode: _forest_file(folder, mode) for mode in index["modes"]}
        for mode, file in files.items():
            with reading(file, "an XGBoost model"):
                opened.forests[mode] = _opened(file)
        return opened

    def __getstate__(self) -> Json:
        """A booster would unpickle itself with all threads."""
        forests = {mode: forest.save_raw() for mode, forest in self.forests.items()}
        return {"inputs": self.inputs, "known": self.known, "forests": forests}

    def __setstate__(self, state: Json) -> None:
        self.inputs, self.known = state["inputs"], state["known"]
        self.forests = {mode: _opened(saved) for mode, saved in state["forests"].items()}

    def count_params(self) -> int:
        """A threshold for each split and a value for each leaf."""
        trees = (tree for forest in self.forests.values() for tree in forest.get_dump())
        return sum(tree.count("\n") for tree in trees)

    def _seen(self, tracks: Tracks) -> Tracks:
        return with_stand_ins(self.inputs.taken(tracks, "bdt"))


def _features(tracks: Tracks, rows: np.ndarray, mode: int) -> np.ndarray:
    hits = tracks.slot_hits(len(CSC_SLOTS))[rows]
    if tracks.words == "study":
        return tree_features(hits, mode)
    # The outer stations' rings also say which of their hits are an RPC's.
    return np.column_stack([tree_features(hits, mode), hits[:, 2:, RING]])


def tree_features(hits: np.ndarray, mode: int) -> np.ndarray:
    """The inputs of one forest, from the raw hits (tracks, 5, 7) of tracks with its stations.

    All φ differences and the bends, signed so that the first that is not zero is positive; the
    second station's θ; the last θ less the first; and the first station's front and ring.
    """
    me1 = np.where(hits[:, :1, MASK, None] == 0, hits[:, :1], hits[:, 1:2])
    stations = np.concatenate([me1, hits[:, 2:]], axis=1)[:, _stations(mode) or [0]]
    phi, theta = stations[:, :, PHI].T, stations[:, :, THETA].T
    signed = np.column_stack([*(b - a for a, b in combinations(phi, 2)), stations[:, :, BEND]])
    leading = np.take_along_axis(signed, (signed != 0).argmax(axis=1)[:, None], axis=1)
    unsigned = [theta[min(1, len(theta) - 1)], theta[-1] - theta[0], stations[:, 0, [FRONT, RING]]]
    return np.column_stack([np.where(leading < 0, -signed, signed), *unsigned])


def _modes(tracks: Tracks) -> np.ndarray:
    """From 0 to 15: bit i is set where station i + 1 has a hit."""
    combination = tracks.combination
    return (combination >> 1) | (combination & 1)


def _stations(mode: int) -> list[int]:
    return [station for station in range(4) if mode >> station & 1]


def _forest_file(folder: Path, mode: int) -> Path:
    return folder / f"stations-{''.join(str(s + 1) for s in _stations(mode)) or 'none'}.json"


def _opened(saved: Path | bytearray) -> xgboost.Booster:
    with _OPENMP.limit(limits=1):  # a booster's own setting counts only once it is loaded
        return xgboost.Booster(_ONE_THREAD, model_file=saved)


def _matrix(tracks: Tracks, rows: np.ndarray, mode: int) -> xgboost.DMatrix:
    log_pt = np.log2(tracks.pt_gev[rows].clip(*_PT_RANGE_GEV))
    return xgboost.DMatrix(_features(tracks, rows, mode), log_pt, weight=1 / log_pt, **_ONE_THREAD)


def _grow(
    train: xgboost.DMatrix, validation: xgboost.DMatrix | None, deadline: float
) -> xgboost.Booster:
    forest = xgboost.train(
        _PARAMETERS | _ONE_THREAD,
        train,
        _TREES,
        evals=None if validation is None else [(validation, "validation")],
        early_stopping_rounds=None if validation is None else _TREES,
        verbose_eval=False,
        callbacks=[_Deadline(deadline)],
    )
    best = int(forest.attr("best_iteration") or _TREES)
    return forest[: min(best + 1, forest.num_boosted_rounds())]


def _side_by_side(work: Callable[[int], Any], jobs: Sequence[int]) -> list[Any]:
    if len(jobs) == 1:
        return [work(jobs[0])]
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, jobs))


class _Deadline(xgboost.callback.TrainingCallback):
    def __init__(self, moment: float) -> None:
        self._moment = moment

    def after_iteration(self, model: object, epoch: int, evals_log: object) -> bool:
        return time.monotonic() > self._moment
