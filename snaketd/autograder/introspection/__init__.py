"""Inference of how to call a user's class or function, from its names, code and trial calls."""
