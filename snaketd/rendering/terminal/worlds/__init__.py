"""Renderers, editing tools and fog of war for each world type.

The modules are imported automatically, and their classes register themselves.
"""
