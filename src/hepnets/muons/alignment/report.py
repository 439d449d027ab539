"""What a run says of its alignment."""

from hepnets.core.files import Json
from hepnets.muons.alignment.offsets import TERMS
from hepnets.reporting.content import Section, Table


def offsets_table(facts: Json) -> Table:
    rows = [
        [ring["ring"], f"{ring['hits']:,}", *(f"{ring[term]:+.1f}" for term in TERMS)]
        for ring in facts["offsets"]
    ]
    notes = [f"Fitted to {facts['fitted_muons']:,} hard muons of {facts['muons']:,}."]
    if (left := facts["misalignment_left"]) is None:
        notes.append("The cuts are those of the training.")
    else:
        notes.append(
            f"The network now reckons with {left:.0%} of the simulator's misalignment. The cuts "
            "were fixed anew, on simulated tracks with that much."
        )
    return Table(
        "Offsets of φ, in 1/60°", ["ring", "hits", "constant", "cos φ", "sin φ"], rows, notes
    )


def section(facts: Json) -> Section:
    before = Table("The alignment's muons before it", [], list(facts["figures_before"].items()))
    text = "The model subtracts these offsets from each hit. φ is the hit's global azimuth."
    return Section("Alignment", [offsets_table(facts), before], text)
