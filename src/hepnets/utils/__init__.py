"""EnergyFlow's array helpers."""
