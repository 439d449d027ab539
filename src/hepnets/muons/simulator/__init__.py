"""A fast simulation of single muons in the CMS endcaps."""
