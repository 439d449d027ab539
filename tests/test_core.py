import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hepnets
from hepnets import InputError
from hepnets.core.files import atomic_path, check_output, write_json
from hepnets.core.patterns import expand
from hepnets.reporting.content import Section, Table, with_error
from hepnets.reporting.page import write_page


@pytest.mark.parametrize(
    ("variable", "configured", "expected"),
    [(None, "tensorflow", "jax"), ("jax", "numpy", "jax"), (None, "numpy", "numpy")],
)
def test_backend_choice(tmp_path, variable, configured, expected):
    (tmp_path / "keras.json").write_text(json.dumps({"backend": configured}))
    env = {**os.environ, "KERAS_HOME": str(tmp_path), "KERAS_BACKEND": variable or ""}
    script = "import hepnets, os; print(os.environ['KERAS_BACKEND'])"
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True).split() == [
        expected
    ]


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_json_is_strict(tmp_path):
    write_json(tmp_path / "a.json", {"x": np.array([1.5, np.nan]), "n": np.int64(3)})
    assert json.loads((tmp_path / "a.json").read_text()) == {"x": [1.5, None], "n": 3}


def test_outputs_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    for path, message in [("", "is a folder"), ("file", "exists"), ("file/below", "cannot write")]:
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / path, overwrite=False)


def test_patterns_expand_in_order_but_real_names_win(tmp_path):
    for name in ("b.npz", "a.npz", "[a].npz"):
        (tmp_path / name).touch()
    found = expand([tmp_path / "?.npz", tmp_path / "[a].npz"])
    assert found == [str(tmp_path / name) for name in ("a.npz", "b.npz", "[a].npz")]


def test_users_text_stays_text_in_a_page(tmp_path):
    text = "<b>t & t̄</b>"
    write_page(tmp_path / "p.html", text, [Section(text, [Table(text, [text], [[text]])], text)])
    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert len(re.findall("&lt;b&gt;t &amp; t̄", page)) == 7


def test_errors_set_the_precision():
    shown = [with_error(*pair) for pair in [(0.89234, 0.0012), (34.56, 4.2), (float("nan"), 1)]]
    assert shown == ["0.8923 ± 0.0012", "35 ± 4", "n/a"]


def test_no_two_saved_classes_share_a_name():
    """Keras would load whichever was imported last."""
    sources = (
        path.read_text(encoding="utf-8") for path in Path(hepnets.__file__).parent.rglob("*.py")
    )
    names = re.findall(r"register_keras_serializable.*\n(?:class|def) (\w+)", "".join(sources))
    assert len(names) == len(set(names)) > 10
