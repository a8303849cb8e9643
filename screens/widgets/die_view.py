"""A widget that shows a die."""

from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.dice import draw_die
from snaketd.screens.widgets.canvas_widget import CanvasWidget


class DieView(CanvasWidget):
    """A die, either rolling or at rest."""

    DEFAULT_CSS = "DieView { width: 9; height: 5; }"
    face: int | None = None  # None until it is first rolled
    _remaining_roll_frames = 0

    def set_face(self, face: int | None, remaining_roll_frames: int = 0) -> None:
        if (face, remaining_roll_frames) != (self.face, self._remaining_roll_frames):
            self.face, self._remaining_roll_frames = face, remaining_roll_frames
            self.redraw_canvas()

    def draw_canvas(self, canvas: Canvas) -> None:
        draw_die(canvas, self.face, self._remaining_roll_frames)
