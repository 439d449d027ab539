"""The fixed-point muon models. They need the `fpga` extra."""
