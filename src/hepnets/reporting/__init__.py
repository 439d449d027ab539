"""The HTML report and the style of its plots."""
