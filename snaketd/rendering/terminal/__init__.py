"""Character-cell rendering of worlds and charts.

Both the screens and the commands draw with this package, which does not depend on Textual.
"""
