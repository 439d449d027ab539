"""Rows and ragged arrays, the file formats that hold them, and their splits and order."""
