"""Rendering of worlds and results for the terminal, figures, notebooks and documents."""
