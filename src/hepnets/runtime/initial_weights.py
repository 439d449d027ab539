"""The former name of `cached_compilation`, until its callers change."""

from hepnets.runtime.cache import cached_compilation as weights_drawn_on_host

__all__ = ["weights_drawn_on_host"]
