import os
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings

import hepnets  # noqa: F401  (selects the backend before any test imports Keras)

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

TESTS = Path(__file__).parent
# These test the kernels and the schedules themselves, so they are all `optimised`.
OPTIMISED = ("layers/", "runtime/", "test_backend.py", "training/test_core_steps.py")
# With these, XLA compiles a small network in a ninth of the time.
QUICK_COMPILING = {
    "xla_backend_optimization_level": 0,
    "xla_llvm_disable_expensive_passes": True,
    "xla_cpu_parallel_codegen_split_count": 1,
}
if version("jaxlib").startswith("0.10."):  # later ones lack the older, quicker code generator
    QUICK_COMPILING["xla_cpu_use_fusion_emitters"] = False


def pytest_configure(config):
    """A session starts with empty caches, which its workers and subprocesses inherit and share."""
    if not hasattr(config, "workerinput"):
        caches = tempfile.TemporaryDirectory()
        config.add_cleanup(caches.cleanup)
        os.environ["XDG_CACHE_HOME"] = caches.name


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Spare a test, and the fixtures that it sets up, two costs unless its markers ask for them.

    Optimising a small program takes longer than running it, and drawing a report's pictures takes
    longer than a small training.
    """
    place = item.path.relative_to(TESTS).as_posix()
    with pytest.MonkeyPatch.context() as patch:
        if not (item.get_closest_marker("optimised") or place.startswith(OPTIMISED)):
            _compile_quickly(patch)
        if not item.get_closest_marker("drawn"):
            patch.setattr("hepnets.reporting.page._drawn", lambda figure: (b"", b""))
        return (yield)


def _compile_quickly(patch):
    from jax._src import compiler  # XLA_FLAGS is read once, so it would hold for every test

    usual = compiler.get_compile_options

    def quick(*arguments, env_options_overrides=None, **more):
        overrides = QUICK_COMPILING | dict(env_options_overrides or {})
        return usual(*arguments, env_options_overrides=overrides, **more)

    patch.setattr(compiler, "get_compile_options", quick)
    patch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")  # the first two, for subprocesses


def _seed():
    """Each fixture and test draws the same weights and batches, whatever ran before it."""
    if "keras" in sys.modules:
        sys.modules["keras"].utils.set_random_seed(0)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup():
    _seed()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    _seed()


@pytest.fixture
def few_trees(monkeypatch):
    """For a test that trains `bdt`, but does not ask how good it is."""
    monkeypatch.setattr("hepnets.muons.models.forest._TREES", 10)


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party reference files, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the third-party reference files (../shared/reference) are absent")
    return folder
