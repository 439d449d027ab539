"""The sections of a jet report, for one model or overlaid for several."""
