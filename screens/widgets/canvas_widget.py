"""The base class of widgets that are drawn cell by cell, such as maps, charts and the die."""

from collections.abc import Sequence

from textual.filter import LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.styles import render_row_segments
from snaketd.screens.terminal.terminal_app import get_display_options


class CanvasWidget(Widget):
    """A widget that draws on a `Canvas` and refreshes only what changed, to keep SSH fast.

    Borders are not supported: put the widget in a container that has one.
    """

    ALLOW_SELECT = False
    DEFAULT_CSS = "CanvasWidget { width: 1fr; height: 1fr; }"

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.canvas = Canvas(0, 0, DisplayOptions())
        self._strips: dict[int, Strip] = {}  # rendered rows, cached until they change

    def draw_canvas(self, canvas: Canvas) -> None:
        """Draw the widget's content on the blank `canvas`."""
        raise NotImplementedError

    def redraw_canvas(self) -> None:
        """Call `draw_canvas` again, and refresh each changed row up to its last change.

        If the size or display options have changed, the whole widget is refreshed instead, and
        drawn when next rendered.
        """
        old_canvas = self.canvas
        if not (self.size and self._is_canvas_compatible(old_canvas)):
            self.canvas = Canvas(0, 0, old_canvas.display)  # `render_line` rebuilds the canvas
            self.refresh()
            return
        self._rebuild_canvas()
        for y in range(old_canvas.height):
            old_row, new_row = old_canvas.get_row(y), self.canvas.get_row(y)
            if old_row != new_row:
                self._strips.pop(y, None)
                cell_pairs = zip(
                    zip(*old_row, strict=True), zip(*new_row, strict=True), strict=True
                )
                last_changed_x = max(
                    x for x, (old_cell, new_cell) in enumerate(cell_pairs) if old_cell != new_cell
                )
                # Include one more cell, in case the last character is double-width.
                self.refresh(Region(0, y, min(old_canvas.width, last_changed_x + 2), 1))

    def _is_canvas_compatible(self, canvas: Canvas) -> bool:
        """Return whether `canvas` has the widget's current size and display options."""
        has_same_size = (canvas.width, canvas.height) == self.size
        return has_same_size and canvas.display == get_display_options(self)

    def _rebuild_canvas(self) -> None:
        self.canvas = Canvas(*self.size, get_display_options(self))
        self.draw_canvas(self.canvas)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Return no filters: the canvas is already in the terminal's colors and character set."""
        return []

    def render_line(self, y: int) -> Strip:
        if not self._is_canvas_compatible(self.canvas):
            self._strips.clear()
            self._rebuild_canvas()
        if y >= self.canvas.height:
            return Strip.blank(self.size.width)
        if y not in self._strips:
            self._strips[y] = Strip(render_row_segments(self.canvas, y), self.canvas.width)
        return self._strips[y]
