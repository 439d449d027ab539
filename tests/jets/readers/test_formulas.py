"""The formulas that go into exported models, run on the files' own values."""

import math

import awkward as ak
import numpy as np
import pytest

from hepnets.jets import read
from hepnets.jets.arrays import WEIGHTS

TYPES = {22: 0, 130: 1, -2112: 1, 211: 2, -2212: 3, -11: 4, 11: 5, -13: 6, 13: 7}


def assert_true_to(jets, columns):
    particles = ak.zip({name: ak.flatten(values, axis=None) for name, values in columns.items()})
    formulas = {name: text for name, _, text in jets.formulas if name not in (WEIGHTS, "mass_gev")}
    assert set(formulas) == {"pt_gev", "rapidity", "phi", *jets.feature_names}
    for name, text in formulas.items():
        values = [eval(text, vars(math) | {"type_of": TYPES.get}, p) for p in particles.tolist()]
        read_values = jets.particle_features.get(name, getattr(jets, name, None))
        np.testing.assert_allclose(values, read_values, rtol=1e-5, atol=1e-5, err_msg=text)


@pytest.mark.parametrize("heavy", ["", "mass", "energy"])
@pytest.mark.parametrize("roles", ["px py pz", "pt eta phi", "pt rapidity phi"])
def test_every_set_of_coordinates(sample, roles, heavy):
    columns, mapping = sample.in_mev(f"{roles} {heavy}".split())
    assert_true_to(read(sample.parquet(columns), mapping=mapping), columns)


def test_jetclass(sample):
    columns = {name: v for name, v in sample.jetclass_columns().items() if "part_" in name}
    assert_true_to(read(sample.jetclass_root()), columns)


def test_pfnano(sample):
    columns = {n: v[:, ::-1] for n, v in sample.pfnano_columns().items() if n.startswith("PFCands")}
    jets = read(sample.pfnano())
    assert_true_to(jets, columns)
    assert {unit for name, unit, _ in jets.formulas if name.startswith("d0")} == {"mm"}
