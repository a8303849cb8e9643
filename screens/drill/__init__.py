"""Drills, in which the user computes an agent's updates by hand."""
