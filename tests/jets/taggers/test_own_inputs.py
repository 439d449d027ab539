import numpy as np

from hepnets import define_model
from hepnets.jets import DEMO_SAMPLE, read
from hepnets.jets.taggers import MODELS, MOMENTA, JetInputs, Tagger, networks


def test_a_models_own_cut_on_the_particles_holds():
    jets = read(DEMO_SAMPLE)[:64]
    define_model(
        "few", lambda sample: networks.efn(sample), inputs=JetInputs(MOMENTA, max_particles=3)
    )
    try:
        tagger = Tagger.build("few", jets)
    finally:
        del MODELS["few"]
    taken = tagger.inputs.taken(jets, "few")
    np.testing.assert_array_equal(taken.pt_gev, jets.hardest(3).pt_gev)
