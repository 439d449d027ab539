import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hepnets.layers.sets import pack
from hepnets.runtime import programs
from hepnets.runtime.device import HAS_ONE_CORE, on_jax_cpu
from hepnets.runtime.programs import FOR_ONE_CORE, FOR_POOLING, Program

pytestmark = pytest.mark.skipif(not on_jax_cpu(), reason="the options are for a CPU")


@pytest.mark.parametrize("option", FOR_POOLING + FOR_ONE_CORE)
def test_xla_still_knows_the_option(option):
    assert programs.is_known(*option)


def test_an_option_that_xla_has_lost_is_left_out(monkeypatch):
    monkeypatch.setattr(programs, "FOR_ONE_CORE", [("xla_cpu_gone", 1), *FOR_ONE_CORE])
    program = Program(lambda x: x + HAS_ONE_CORE.get(), one_core=True)
    assert program(np.zeros(())) == 1
    assert program.options == dict(FOR_ONE_CORE)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the options are for x86")
@pytest.mark.parametrize("jets", [2, 70])
def test_whatever_pools_gets_the_options_for_it(jets):
    x = np.ones((jets, 90, 1), "float32")
    pooling = Program(lambda x: pack([x], x[..., 0] > 0).pool(lambda particles: 2 * particles))
    plain = Program(lambda x: 2 * x.sum(axis=1))
    np.testing.assert_array_equal(pooling(x), plain(x))
    assert (pooling.options, plain.options) == (dict(FOR_POOLING), {})


def test_each_shape_is_traced_once_for_all_threads():
    traced = []
    program = Program(lambda x: traced.append(len(x)) or x.sum(), one_core=True)
    with ThreadPoolExecutor(4) as threads:
        sums = list(threads.map(program, [np.ones(size) for size in (2, 2, 2, 3, 3)]))
    assert (sums, sorted(traced)) == ([2, 2, 2, 3, 3], [2, 3])
