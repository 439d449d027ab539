"""How a file's columns become a model's inputs, as text for whoever deploys the model.

The formulas are Python, with the functions of `math`, for one particle or jet. `type_of` and
`mass_of` look up a PDG code's particle type and its mass in GeV. In a Delphes jet,
`is_tower` tells a calorimeter's deposit from a track.
"""

from hepnets.jets.arrays import MASS, WEIGHTS, Formula
from hepnets.jets.particles import CHARGED_HADRON, FLAGGED_TYPES, OTHER
from hepnets.jets.readers.jet_layout import JetLayout


def formulas_of(layout: JetLayout) -> tuple[Formula, ...]:
    mapping = layout.mapping

    def converted(column: str) -> tuple[str, str]:
        return layout.conversions.get(column, ("", column))

    roles = {role: converted(column)[1] for role, column in mapping.particles.items()}
    formulas = _momenta(roles, mapping.gev_in_a_unit)
    if "pdg_id" in roles:
        formulas.append(("pdg_id", "", roles["pdg_id"]))
    if "charge" in roles:
        formulas.append(("particle_type", "", _type_from_flags(roles)))
    elif "pdg_id" in roles:
        formulas.append(("particle_type", "", f"type_of({roles['pdg_id']})"))
    if MASS in dict(mapping.features):  # such as the jet's mass: the user's feature keeps its name
        formulas = [formula for formula in formulas if formula[0] != MASS]
    for name, column in mapping.features:
        unit, formula = converted(column)
        if (scale := mapping.scales.get(name, 1)) != 1:
            unit, formula = "", f"{scale!r} * {formula if formula == column else f'({formula})'}"
        formulas.append((name, unit, formula))
    return (*formulas, *([(WEIGHTS, "", mapping.weight)] if mapping.weight else []))


def _momenta(roles: dict[str, str], gev_in_a_unit: float) -> list[Formula]:
    """What `momenta.hadron_coordinates` computes, as text."""
    pt = roles.get("pt") or "hypot({px}, {py})".format_map(roles)
    phi = roles.get("phi") or "atan2({py}, {px})".format_map(roles)
    pz = roles.get("pz") or f"{pt} * sinh({roles.get('eta')})"
    if "rapidity" in roles:
        rapidity = roles["rapidity"]
        pz = f"{roles.get('energy')} * tanh({rapidity})"
    elif "mass" in roles:
        rapidity = f"asinh({pz} / hypot({pt}, max({roles['mass']}, 0)))"
    elif "energy" in roles:
        rapidity = f"asinh({pz} / sqrt(max({roles['energy']} ** 2 - ({pz}) ** 2, {pt} ** 2)))"
    else:
        rapidity = roles.get("eta") or f"asinh({pz} / {pt})"
    to_gev = "" if gev_in_a_unit == 1 else f"{gev_in_a_unit:g} * "
    pt_gev = to_gev + pt + (f" if {roles['valid']} else 0" if "valid" in roles else "")
    formulas = [("pt_gev", "GeV", pt_gev), ("rapidity", "", rapidity), ("phi", "rad", phi)]
    if "mass" in roles:
        formulas.append((MASS, "GeV", f"{to_gev}max({roles['mass']}, 0)"))
    elif "energy" in roles:
        squared = f"{roles['energy']} ** 2 - {pt} ** 2 - ({pz}) ** 2"
        formulas.append((MASS, "GeV", f"{to_gev}sqrt(max({squared}, 0))"))
    elif "pdg_id" in roles:
        formulas.append((MASS, "GeV", f"mass_of({roles['pdg_id']})"))
    return formulas


def _type_from_flags(roles: dict[str, str]) -> str:
    """What `particles.types_from_flags` computes, as text."""
    formula = str(OTHER)
    for flag, kind in FLAGGED_TYPES.items():
        sign = f" + ({roles['charge']} < 0)" if kind >= CHARGED_HADRON else ""
        formula = f"{kind}{sign} if {roles[flag]} else {formula}"
    return formula
