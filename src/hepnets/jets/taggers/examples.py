"""Jets as a tagger's network is trained on them: cut, weighted, and with their truth."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hepnets.errors import InputError
from hepnets.jets.census import Census
from hepnets.jets.jets import Jets
from hepnets.jets.objectives import Objective
from hepnets.jets.taggers.inputs import JetInputs
from hepnets.training import cluster
from hepnets.training.batches import Examples, Labelled
from hepnets.training.streams import Stored

Reweighting = Callable[[Jets], np.ndarray]  # gives the jets' own weights, times some factors


def weighted_examples(
    rows: Stored[Jets],
    inputs: JetInputs,
    objective: Objective,
    reweightings: Sequence[Reweighting],
    role: str,
) -> Examples:
    census = Census.of(rows)

    def weights(jets: Jets) -> np.ndarray:
        for reweighting in reweightings:
            jets = replace(jets, weights=reweighting(jets))
        return objective.weights(jets, census)

    if reweightings:
        total = sum(rows.survey(lambda jets: float(weights(jets).sum())))
    else:
        total = objective.total_weight(census)
    if not total > 0:
        raise InputError(
            f"the weights of the {rows.count} {role} jets sum to {census.weight:g}; "
            "the sum must be positive"
        )

    # Processes cannot see each other's jets, and their batches must have one shape.
    room = census.usual_counts if cluster.size() == 1 else census.most_counts

    def weighted(jets: Jets) -> Jets:
        jets = jets.cut_like_training(inputs.max_particles)
        # Cross sections come in any unit, and the size of the loss should not follow them.
        return replace(jets, weights=weights(jets) * (rows.count / total))

    def labelled(jets: Jets) -> Labelled:
        return Labelled(inputs.batches(jets, room), objective.truth(jets), jets.weights)

    if list(inputs.shapes) != ["jet"]:
        return Examples(rows, lambda jets: labelled(weighted(jets)))
    # Observables take longer than such a network, so they are not computed in every epoch.
    return Examples(rows.derived(lambda jets: inputs.measured(weighted(jets))), labelled)
