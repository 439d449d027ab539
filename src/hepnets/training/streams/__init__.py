"""Rows in blocks, so that memory does not grow with their number. None of this imports Keras."""

from hepnets.training.streams.files import FileStream
from hepnets.training.streams.stream import Mapped, Stored, Stream, blockwise, loaded, stored

__all__ = ["FileStream", "Mapped", "Stored", "Stream", "blockwise", "loaded", "stored"]
