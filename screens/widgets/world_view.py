"""A widget that shows a world's map."""

from collections.abc import Callable
from dataclasses import dataclass

from textual import events
from textual.message import Message

from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.widgets.canvas_widget import CanvasWidget
from snaketd.worlds.world import World

DrawCallback = Callable[[WorldMap], None]


class WorldView(CanvasWidget):
    """A `WorldMap` that fills the widget and is drawn by a callback."""

    @dataclass
    class CellClicked(Message):
        """Posted when the cell of `state` is clicked."""

        state: int

    world_map: WorldMap | None = None
    _draw_arguments: tuple[World, DrawCallback, int | None, bool] | None = None

    def set_world(
        self,
        world: World,
        draw: DrawCallback,
        focus_state: int | None = None,
        is_compact: bool = False,
    ) -> None:
        """Show the map of `world`, calling `draw` to paint it now and after every resize.

        A map that does not fit scrolls to `focus_state`. With `is_compact`, it may omit labels to
        save space.
        """
        self._draw_arguments = world, draw, focus_state, is_compact
        self.redraw_canvas()

    def draw_canvas(self, canvas: Canvas) -> None:
        if self._draw_arguments:
            world, draw, focus_state, is_compact = self._draw_arguments
            self.world_map = WorldMap(canvas, world, focus_state, is_compact)
            draw(self.world_map)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.world_map and (state := self.world_map.find_state_at(event.x, event.y)) is not None:
            self.post_message(self.CellClicked(state))
