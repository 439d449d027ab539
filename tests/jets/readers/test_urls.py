import pickle
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

from hepnets import InputError
from hepnets.core.patterns import expand
from hepnets.data.splits import fingerprint
from hepnets.jets import read
from hepnets.jets.readers import stream

FORMATS = ["npz", "top", "pfnano", "jetclass_rntuple", "jetclass_parquet"]
TOKEN = "?authz=s3cr*t/x"


@pytest.fixture
def server(tmp_path):
    """Serves the folder in ranges. It lists the files to anyone, and gives them for a token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, _, query = self.path[1:].partition("?")
            if name and not query.startswith("authz=s3cr"):
                return self.send_error(403)
            if not (tmp_path / name).exists():
                return self.send_error(404)
            links = "".join(f'<a href="{file.name}">' for file in tmp_path.iterdir())
            data = (tmp_path / name).read_bytes() if name else links.encode()
            wanted = self.headers["Range"]
            self.send_response(206 if wanted else 200)
            if wanted:
                first, last = map(int, wanted.removeprefix("bytes=").split("-"))
                self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
                data = data[first : last + 1]
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            return self.wfile.write(data if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.fixture
def memory(tmp_path):
    system = fsspec.filesystem("memory")

    def copied(path):
        system.pipe(str(path), path.read_bytes())
        return f"memory:/{path}"

    yield copied
    system.rm(str(tmp_path), recursive=True) if system.exists(str(tmp_path)) else None


@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_opens_from_a_url(sample, server, memory, layout):
    path = getattr(sample, layout)()
    for url in (f"file://{path}", memory(path), f"http://{server}/{path.name}{TOKEN}"):
        sample.assert_matches(read(url))
        assert fingerprint(url) == fingerprint(path)


def test_patterns_in_urls(sample, server, memory):
    paths = [sample.npz(name) for name in ("b.npz", "a.npz", "c.dat")]
    folder = min(map(memory, paths)).removesuffix("/a.npz")
    for start, end in ((f"file://{sample.folder}", ""), (folder, ""), (f"http://{server}", TOKEN)):
        for pattern in ("*.npz", "[ab].npz"):
            names = read(f"{start}/{pattern}{end}").origins.paths
            assert " ".join(names) == f"{start}/a.npz {start}/b.npz"
    with pytest.raises(InputError, match="given twice"):
        expand([f"{folder}/*.npz", f"{folder}/a.npz"])
    jets = read(classes={"b": f"{folder}/b*", "a": f"{folder}/a.npz"})
    assert jets.labels.tolist() == [0] * 6 + [1] * 6


def test_no_secret_reaches_a_record_or_a_message(sample, server):
    url = f"http://me:s3cret@{server}/{sample.npz().name}{TOKEN}"
    files = stream(url)
    files.stored()
    assert files.described()[0]["file"] == "qg.npz"
    assert "s3cr" not in repr((files.described(), files.paths, files.load().origins))
    sample.assert_matches(read(pickle.loads(pickle.dumps(expand(url)))))
    (sample.folder / "text").write_text("no jets")
    for name, message in (("absent", "no such file.*404"), ("text", "is not a NumPy")):
        with pytest.raises(InputError, match=message) as error:
            read(url.replace("qg.npz", name))
        assert "s3cr" not in str(error.value)


def test_the_query_may_tell_files_apart():
    urls = expand(["https://host/get?file=1", "https://host/get?file=2"])
    assert len(set(pickle.loads(pickle.dumps(urls)))) == 2


def test_an_unknown_protocol_is_named():
    with pytest.raises(InputError, match=r"rot://a.root: cannot be opened \(Protocol not known"):
        read("rot://a.root")


def test_a_name_with_colons_is_a_local_file(sample, monkeypatch):
    monkeypatch.chdir(sample.folder)
    for name in ("memory:a.npz", "file::a.npz", "s3:*.npz"):
        sample.npz(name)
        sample.assert_matches(read(name))
