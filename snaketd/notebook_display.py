"""The mixin that adds a `plot` method and a Jupyter notebook display to worlds and results.

`snaketd.rendering` depends on those classes, so this module imports that package lazily.
"""

from importlib.util import find_spec
from typing import Any

lazy from matplotlib.axes import Axes

from snaketd.errors import MISSING_MATPLOTLIB_MESSAGE, InputError
lazy from snaketd.rendering.notebook import NotebookView, create_notebook_view


class Displayable:
    """A world or result that can be plotted, and that displays itself in a notebook."""

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw this object with matplotlib.

        Args:
            ax: The Axes to draw on. By default, a new pyplot figure is created.

        Returns:
            The Axes that was drawn on.

        Raises:
            InputError: If matplotlib is not installed, or `ax` is not a single Axes.
        """
        if not find_spec("matplotlib"):
            raise InputError(MISSING_MATPLOTLIB_MESSAGE)
        return self._create_view().plot(ax)

    def _create_view(self) -> NotebookView:
        return create_notebook_view(self)

    def _repr_html_(self) -> str:
        return str(self._repr_mimebundle_()["text/html"])

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        """Return HTML for notebooks and, with matplotlib, a PNG for exports such as PDF."""
        return self._create_view().to_mime_bundle()
