"""The loaders, with small stand-in files on a loopback server. The real hosts are never asked."""

import hashlib
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest

from hepnets import InputError
from hepnets.datasets import qg_jets, qg_nsubs, samples

PUBLISHED = [line.split() for line in samples.REGISTRY.read_text().splitlines()]
JETS_IN_A_FILE = 3


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A stand-in for each published file, with its own number of slots."""
    folder, random = tmp_path_factory.mktemp("host"), np.random.default_rng(0)
    for index, (name, _, _) in enumerate(PUBLISHED):
        X = random.uniform(1, 2, (JETS_IN_A_FILE, 3 + index % 3, 4))
        X[0, 2:] = 0
        X = random.random((JETS_IN_A_FILE, 45)) if "nsubs" in name else X
        np.savez(folder / name, X=X, y=random.integers(0, 2, JETS_IN_A_FILE).astype(float))
    np.savez(folder / "pickled.npz", X=np.array([None]), y=np.ones(1))
    return folder


@pytest.fixture(autouse=True)
def host(files, tmp_path, monkeypatch):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *args):
            asked.append(self.path[1:])

    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=files))

    def register(served_as=None, checksum_of=None):
        lines = []
        for name, _, _ in PUBLISHED:
            digest = hashlib.sha256((files / (checksum_of or name)).read_bytes()).hexdigest()
            lines.append(
                f"{name} {digest} http://127.0.0.1:{server.server_port}/{served_as or name}"
            )
        samples.REGISTRY.write_text("\n".join(lines))

    monkeypatch.setattr(samples, "REGISTRY", tmp_path / "registry.txt")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    register()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield SimpleNamespace(asked=asked, register=register, cache=tmp_path / ".energyflow/datasets")
    server.shutdown()
    server.server_close()


def test_the_registry_is_whole():
    assert len({name for name, _, _ in PUBLISHED}) == len({sha for _, sha, _ in PUBLISHED}) == 81
    for name, sha, url in PUBLISHED:
        assert re.fullmatch("[0-9a-f]{64}", sha)
        assert re.fullmatch(rf"https://zenodo.org/records?/\d+/files/{name}\?download=1", url)


def test_only_the_files_needed_are_fetched_and_only_once(files, host):
    first, second = (np.load(files / name) for name in ("QG_jets.npz", "QG_jets_1.npz"))
    expected = np.concatenate([np.pad(first["X"], ((0, 0), (0, 1), (0, 0))), second["X"][:2]])
    X, y = qg_jets.load(5)
    assert np.array_equal(X, expected)
    assert np.array_equal(y, np.r_[first["y"], second["y"][:2]])

    ragged, _ = qg_jets.load(5, pad=False, ncol=3)
    assert [jet.tolist() for jet in ragged] == [j[j.any(axis=1), :3].tolist() for j in expected]
    assert qg_jets.load(1, pad=False)[0].shape == (1,)
    assert host.asked == ["QG_jets.npz", "QG_jets_1.npz"]
    assert sorted(path.name for path in host.cache.iterdir()) == host.asked


@pytest.mark.parametrize(
    ("options", "stem"),
    [
        ({"with_bc": True}, "QG_jets_withbc"),
        ({"generator": "herwig"}, "QG_jets_herwig"),
        ({"generator": "herwig", "with_bc": True}, "QG_jets_herwig_withbc"),
    ],
)
def test_whole_samples(host, options, stem):
    assert len(qg_jets.load(-1, **options)[0]) == 20 * JETS_IN_A_FILE
    assert host.asked == [f"{stem}_{number}.npz" for number in range(20)]


def test_a_cached_file_is_used_unless_it_is_damaged(files, host, tmp_path):
    cached = tmp_path / "a::[b]" / "datasets" / "QG_nsubs.npz"
    cached.parent.mkdir(parents=True)
    whole, expected = (files / cached.name).read_bytes(), np.load(files / cached.name)["X"]
    for content, requests in ((whole, 0), (whole[:-1], 1)):
        cached.write_bytes(content)
        assert np.array_equal(qg_nsubs.load(2, tmp_path / "a::[b]")[0], expected[:2])
        assert len(host.asked) == requests
    with pytest.warns(UserWarning, match="the sample has 3 jets"):
        assert np.array_equal(qg_nsubs.load(10)[0], expected)


@pytest.mark.parametrize(("served_as", "cause"), [("QG_jets.npz", "SHA256"), ("absent", "404")])
def test_a_failed_download_leaves_nothing(host, served_as, cause):
    host.register(served_as)
    with pytest.raises(InputError, match=f"cannot download QG_nsubs.npz .*{cause}"):
        qg_nsubs.load()
    assert not list(host.cache.iterdir())


def test_nothing_is_unpickled(host):
    host.register("pickled.npz", "pickled.npz")
    with pytest.raises(InputError, match="allow_pickle"):
        qg_nsubs.load()


@pytest.mark.parametrize(
    ("name", "value"),
    [("num_data", 0), ("num_data", 1.5), ("ncol", 5), ("generator", "sherpa"), ("cache_dir", "")],
)
def test_bad_arguments_are_named_before_any_download(host, name, value):
    with pytest.raises(InputError, match=name):
        qg_jets.load(**{name: samples.REGISTRY if name == "cache_dir" else value})
    assert not host.asked
