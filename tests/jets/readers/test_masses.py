"""What is read for a model that takes the particles' masses."""

import math

import awkward as ak
import numpy as np
import pytest
from particle import Particle

from hepnets.jets import Jets, read
from hepnets.jets.readers import sources

NEEDS = {"mass_gev"}


def read_for(needs, path, **options):
    (source,) = sources(path, needs=needs, **options)
    return Jets.concatenate(list(source.blocks()))


def mass_formulas(jets):
    return [(unit, text) for name, unit, text in jets.formulas if name == "mass_gev"]


@pytest.mark.parametrize("heavy", ["mass", "energy", "mass energy"])
@pytest.mark.parametrize("roles", ["px py pz", "pt eta phi", "pt rapidity phi"])
def test_masses_and_their_formula_in_every_set_of_coordinates(sample, roles, heavy):
    columns, mapping = sample.in_mev(f"{roles} {heavy}".split())
    jets = read_for(NEEDS, sample.parquet(columns), mapping=mapping)
    ((unit, formula),) = mass_formulas(jets)
    particles = ak.flatten(ak.zip(columns)).tolist()
    assert unit == "GeV"
    for masses in (jets.mass_gev, [eval(formula, dict(vars(math)), p) for p in particles]):
        np.testing.assert_allclose(masses, ak.flatten(sample.p.mass), atol=1e-5)


@pytest.mark.parametrize(
    ("layout", "tolerance"), [("pfnano", 1e-6), ("top", 0.1), ("jetclass_root", 0.1)]
)
def test_a_file_with_masses_or_energies_gives_nothing_else(sample, layout, tolerance):
    """Energies in single precision give a mass only to about a thousandth of the energy."""
    jets = read_for(NEEDS, getattr(sample, layout)())
    np.testing.assert_allclose(jets.mass_gev, ak.flatten(sample.p.mass), atol=tolerance)
    assert jets.feature_names == ()
    assert len(mass_formulas(jets)) == 1


@pytest.mark.parametrize(
    ("needs", "options", "features"),
    [
        (NEEDS, {}, ()),
        (NEEDS, {"features": [], "whole": True}, ()),
        (NEEDS | {"particle_type"}, {"features": []}, ()),
        (NEEDS | {"particle_type"}, {}, ("particle_type",)),
        (NEEDS, {"whole": True}, ("pdg_id", "particle_type")),
    ],
)
def test_a_file_without_masses_gives_those_of_its_codes(sample, needs, options, features):
    jets = read_for(needs, sample.npz(), **options)
    masses = [(Particle.from_pdgid(code).mass or 0) / 1000 for code in ak.flatten(sample.pdg_id)]
    np.testing.assert_allclose(jets.mass_gev, masses, atol=1e-6)  # to the keV
    if not features:  # so that they can be read together
        Jets.concatenate([jets, read_for(NEEDS, sample.top())])
    assert jets.feature_names == features
    assert mass_formulas(jets) == [("GeV", "mass_of(X[3])")]


def test_codes_are_read_only_for_a_model_that_needs_them(sample):
    assert read_for(set(), sample.npz()).pdg_id is None
    assert read_for({"particle_type"}, sample.npz()).pdg_id is None


def test_a_file_with_neither_gives_neither(sample):
    jets = read_for(NEEDS, sample.npz(columns=3))
    assert (jets.mass_gev, jets.pdg_id, mass_formulas(jets)) == (None, None, [])


def test_a_jet_feature_of_the_same_name_keeps_its_formula(sample):
    columns = {role: getattr(sample.p, role) for role in ("pt", "eta", "phi", "mass")}
    mapping = {"jet_features": {"mass_gev": "jet_m"}, "particles": {c: c for c in columns}}
    jets = read(sample.parquet(columns | {"jet_m": np.arange(6.0)}), mapping=mapping)
    assert mass_formulas(jets) == [("", "jet_m")]
