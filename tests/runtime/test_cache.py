import errno
import os
import shutil
from pathlib import Path

import jax
import keras
import numpy as np
import pytest
from jax.experimental.compilation_cache.compilation_cache import reset_cache

from hepnets.runtime import cache
from hepnets.runtime.cache import cached_compilation
from hepnets.training.inference import CompiledModel

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache._folders.cache_clear()
    yield tmp_path / "hepnets-jax"
    cache._folders.cache_clear()


def compute(factor=3):
    """A new function each time, so that only the files can spare a compilation."""
    assert jax.jit(lambda x: factor * x)(np.float32(2)) == 2 * factor


def in_a_new_process(factor=3):
    """How many programs were read from the cache."""
    cache._folders.cache_clear()
    events = []
    jax.monitoring.register_event_listener(listener := lambda event, **_: events.append(event))
    with cached_compilation():
        compute(factor)
    jax.monitoring.unregister_event_listener(listener)
    return events.count("/jax/compilation_cache/cache_hits")


def entries(root):
    return sorted(root.glob("*/*"))


def test_a_program_is_compiled_once_and_read_in_silence(root, capfd):
    assert [in_a_new_process(), in_a_new_process(), in_a_new_process(4)] == [0, 1, 0]
    assert root.stat().st_mode & 0o777 == 0o700
    assert capfd.readouterr().err == ""


def test_a_programs_own_work_and_settings_are_left_alone(root):
    before = jax.config.values
    with cached_compilation():
        with cached_compilation():
            pass
        compute(5)
    compute(6)
    in_a_new_process(7)
    assert len(entries(root)) == 2
    assert jax.config.values == before


@pytest.mark.parametrize("name", ["jax_compilation_cache_dir", "jax_enable_compilation_cache"])
def test_the_users_own_choice_stands(root, tmp_path, name):
    before, chosen = getattr(jax.config, name), "dir" in name and str(tmp_path / "own")
    jax.config.update(name, chosen)
    try:
        with cached_compilation():
            assert getattr(jax.config, name) == chosen
            compute()
    finally:
        jax.config.update(name, before)
        reset_cache()
    assert not root.exists()


@pytest.mark.parametrize("flaw", ["readable", "open parent", "link", "another's"])
def test_a_folder_that_is_not_private_is_not_used(root, monkeypatch, flaw):
    in_a_new_process()
    if flaw == "readable":
        root.chmod(0o755)
    elif flaw == "open parent":
        root.parent.chmod(0o777)
    elif flaw == "link":
        root.symlink_to(root.rename(root.with_name("elsewhere")))
    else:
        monkeypatch.setattr(os, "getuid", lambda: root.stat().st_uid + 1)
    assert [in_a_new_process(), in_a_new_process(4), len(entries(root))] == [0, 0, 1]


def test_another_processor_or_number_of_cores_has_its_own_entries(monkeypatch):
    in_a_new_process()
    with monkeypatch.context() as other:
        other.setattr(cache, "usable_cores", lambda: 999)
        assert in_a_new_process() == 0
    monkeypatch.setattr(Path, "read_text", lambda _: "model name : another\nflags : sse2")
    monkeypatch.setattr(Path, "exists", lambda path: os.access(path, os.F_OK) or "cpu" in path.name)
    assert [in_a_new_process(), in_a_new_process()] == [0, 1]


def test_a_missing_or_full_home_costs_only_the_time(root, monkeypatch):
    def cut_short(_, copy):
        copy.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as homeless:
        homeless.setenv("XDG_CACHE_HOME", str(root / "no" / "home"))
        assert in_a_new_process() == 0
    monkeypatch.setattr(cache.shutil, "copyfile", cut_short)
    assert [in_a_new_process(), in_a_new_process(), entries(root)] == [0, 0, []]


@pytest.mark.parametrize("bound", ["_MOST_ENTRIES", "_MOST_BYTES"])
def test_the_longest_unused_entry_makes_room(root, monkeypatch, bound):
    in_a_new_process(3)
    (old,) = entries(root)
    os.utime(old, (0, 0))
    monkeypatch.setattr(cache, bound, 1.5 * old.stat().st_size if "BYTES" in bound else 1)
    assert [in_a_new_process(4), in_a_new_process(4), len(entries(root))] == [0, 1, 1]
    assert not old.exists()


def test_it_may_be_deleted_while_a_process_runs(root):
    in_a_new_process()
    shutil.rmtree(root)
    with cached_compilation():
        compute()
    assert in_a_new_process() == 1


def test_weights_stay_out_of_it(root):
    given = keras.Input((3,))
    model = keras.Model(given, keras.layers.Dense(2)(given))
    x = np.ones((9, 3), "float32")
    kept = []
    for scale in (2, 3):
        model.set_weights([scale * weight for weight in model.get_weights()])
        with cached_compilation():  # as in a callback during training
            for count in (1, 9):
                CompiledModel(model, small=True).predict(count, lambda rows: x[rows], 4)
        kept.append(entries(root))
    assert kept[0] == kept[1] != []
