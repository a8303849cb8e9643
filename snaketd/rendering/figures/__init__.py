"""Figures for slides and notebooks, drawn with matplotlib.

A slide is a figure with a title, maps of a world, a color bar and a legend. The modules `slide`,
`world_slides`, `run_slides` and `export` can be imported without loading matplotlib.
"""
