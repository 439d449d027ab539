"""The model and weight files of hepnets and of EnergyFlow."""
