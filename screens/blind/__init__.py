"""Blind play: a race against an agent in a world whose map is hidden."""
