import runpy
from pathlib import Path

import pytest

from hepnets.jets import DEMO_SAMPLE, read

FOLDER = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def run():
    jets = read(DEMO_SAMPLE)
    few = jets[:: len(jets) // 2000]
    return lambda name: runpy.run_path(str(FOLDER / f"{name}.py"))["main"](few, epochs=8)


def test_reweighting_moves_gluons_towards_quarks(run):
    gluon, reweighted, quark = run("likelihood_ratio_reweighting")["multiplicity"]
    assert abs(reweighted - quark) < 0.6 * abs(gluon - quark)


def test_joined_pfns_learn(run):
    assert run("joined_pfns")["auc"] > 0.75


def test_efn_regression_learns(run):
    assert run("efn_regression") < 0.5


@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda path: path.stem)
def test_keras_is_not_imported_before_its_backend_is_selected(script):
    """The other tests cannot tell, because hepnets is imported before they start."""
    before_keras = script.read_text(encoding="utf-8").partition("\nimport keras")[0]
    assert "\nfrom hepnets" in before_keras or "\nimport hepnets" in before_keras
