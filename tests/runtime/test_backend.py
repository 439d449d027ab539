import os
import subprocess
import sys

import pytest

from hepnets import InputError, cli
from hepnets.runtime.backend import check_backend, select_backend

SCRIPT = """
import gc, jax
before = jax.config.values
import hepnets.archs, hepnets.jets.taggers, hepnets.muons.models, keras
assert jax.config.values.items() >= before.items(), "a setting of JAX has changed"
assert gc.isenabled() and keras.backend.backend() == "jax"
"""


def test_importing_selects_jax_and_changes_none_of_its_settings():
    environment = {name: value for name, value in os.environ.items() if name != "KERAS_BACKEND"}
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [("jaxx", "did you mean 'jax'"), ("os", "expected one of"), ("openvino", "not installed")],
)
def test_a_wrong_backend_is_an_error(monkeypatch, name, message):
    monkeypatch.setitem(sys.modules, "openvino", None)
    monkeypatch.setenv("KERAS_BACKEND", name)
    select_backend()
    with pytest.raises(InputError, match=f"KERAS_BACKEND.*{message}"):
        check_backend()


def test_the_command_line_says_so_in_one_line_and_still_helps(monkeypatch, capsys):
    monkeypatch.setenv("KERAS_BACKEND", "troch")
    with pytest.raises(SystemExit, match="1"):
        cli.main(["predict", "run", "jets.npz", "--out", "scores.csv"])
    expected = "error: unknown KERAS_BACKEND 'troch'; did you mean 'torch'?\n"
    assert capsys.readouterr().err == expected
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--help"])
