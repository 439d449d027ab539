"""Every function that hepnets takes from the parts of JAX that may change without notice.

`find` gives None for one that has moved. Its users then take a public path, and a test fails.
"""

from functools import cache
from pkgutil import resolve_name
from typing import Any

HOMES = {
    # For the loop over tiles. Without them every slot of a jet is computed, padding included.
    "eval_jaxpr": "jax.core",
    "get_opaque_trace_state": "jax.extend.core",
    "jaxprs_in_params": "jax.extend.core",
    # Has the store that a job's processes share. JAX's public collectives time out instead.
    "global_state": "jax._src.distributed",
    # Every public way to ask would start JAX. Without it, a forked process gets JAX's own warning.
    "backends_are_initialized": "jax._src.xla_bridge",
    # Public calls hand even one row to a worker thread, which doubles a small network's time.
    "make_cpu_client": "jaxlib.xla_client",
}


@cache
def find(name: str) -> Any:
    try:
        return resolve_name(f"{HOMES[name]}:{name}")
    except (ImportError, AttributeError):
        return None


def can_loop_over_tiles() -> bool:
    return all(map(find, ("eval_jaxpr", "get_opaque_trace_state", "jaxprs_in_params")))
