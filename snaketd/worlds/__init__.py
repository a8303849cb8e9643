"""Worlds (finite MDPs): their types, file format and import, and their outcome tables."""
