"""The fixed-point jet taggers. They need the `fpga` extra."""
