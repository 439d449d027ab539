"""Metrics of muon pT models (F1, MAE, rate, efficiency) with errors, and the report's figures.

A track without a prediction (NaN) fails every cut. It is counted, and left out of the figures
that need a value: MAE, resolution, bias, charge and coverage.
"""
