"""The code that is timed. It runs in worker processes, a peer's in the peer's own environment.

A job is a function that prepares, untimed, and returns the function to time. It is called anew
for each round, so it caches what is slow to prepare.
"""

PHI, F = (100, 100, 128), (100, 100, 100)  # the usual sizes of a PFN or an EFN
