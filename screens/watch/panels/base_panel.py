"""Base classes of the panels, and the state that they display."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

from snaketd.array_types import FloatArray
from snaketd.rendering.terminal.canvas import Canvas, Line
from snaketd.rendering.terminal.overlays import ColorScale, draw_cursor
from snaketd.rendering.terminal.palette import ERROR, MUTED
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.widgets.canvas_widget import CanvasWidget
from snaketd.screens.widgets.map_layout import MapLayout
from snaketd.screens.widgets.move_animation import MoveAnimation
from snaketd.screens.widgets.world_view import DrawCallback
from snaketd.training.inspection.snapshot import Snapshot
from snaketd.worlds.world import World

NO_ACTION_MESSAGE: Line = [("No action is taken here.", MUTED)]


class PanelState(NamedTuple):
    """The data that a panel needs to draw one frame for one agent."""

    snapshot: Snapshot
    selected_state: int | None = None  # None until the user moves the cursor
    animation: MoveAnimation | None = None  # of the latest step, while it is playing
    peer_snapshots: Sequence[Snapshot] = ()  # of all agents on screen, which share a color scale

    def collect_values(self, get_values: Callable[[Snapshot], FloatArray]) -> FloatArray:
        """Concatenate `get_values(snapshot)` over the displayed agents, for a color scale."""
        return np.concatenate([*map(get_values, self.peer_snapshots or [self.snapshot])])

    @property
    def cursor_state(self) -> int:
        """The selected state, or the start state if none is selected."""
        if self.selected_state is None:
            return self.snapshot.world.start_state
        return self.selected_state

    def draw_selection(self, world_map: WorldMap) -> None:
        if self.selected_state is not None:
            draw_cursor(world_map, self.selected_state)

    def format_diagnostics(self) -> list[Line]:
        return [[(diagnostic, ERROR)] for diagnostic in self.snapshot.collect_diagnostics()]


class Panel(Widget):
    """The base class of widgets that display one aspect of an agent, such as its values or policy.

    A click on a panel's map posts `WorldView.CellClicked` to the screen.
    """

    CAPTION = ""
    IS_NUMERIC = False  # whether its map holds numbers, which need wider cells than arrows do
    DEFAULT_CSS = """
    Panel {
        width: 1fr;
        height: 1fr;

        ColorLegend { height: 1; }
        .legend-text { margin-top: 1; }
        .below-wide .legend-text, .below .legend-text { margin-top: 0; }
        .beside ChartView, .below ChartView { min-height: 5; }
        .below-wide > .sidebar > .narrow-column { width: 31; }
        .below-wide > .sidebar > .wide-column { width: 45; }
    }
    """

    def update_content(self, panel_state: PanelState) -> None:
        """Display `panel_state`."""
        raise NotImplementedError

    def update_layout(self, world: World, available_size: Size) -> None:
        """Lay out the panel for `world` and `available_size`. The base class does nothing.

        Call this before the panel is shown, so that it appears in one frame instead of two.
        """

    def set_sidebar_visible(self, is_visible: bool) -> None:
        """Show or hide the text beside or below the panel's map. The base class does nothing."""


class MapPanel(Panel):
    """A panel with a map and a sidebar of one or two columns."""

    def __init__(self, *sidebar_widgets: Widget) -> None:
        super().__init__()
        self._map_layout = MapLayout(*sidebar_widgets)

    def compose(self) -> ComposeResult:
        yield self._map_layout

    def update_layout(self, world: World, available_size: Size) -> None:
        self._map_layout.update_layout(world, available_size)

    def set_sidebar_visible(self, is_visible: bool) -> None:
        self._map_layout.set_sidebar_visible(is_visible)

    def update_map(
        self, panel_state: PanelState, draw: DrawCallback, focus_state: int | None = None
    ) -> None:
        """Redraw the map with `draw`, scrolled to `focus_state` (default: the cursor)."""
        self._map_layout.update_map(
            panel_state.snapshot.world,
            draw,
            panel_state.cursor_state if focus_state is None else focus_state,
        )


class ColorLegend(CanvasWidget):
    """The color bar of a heat map."""

    _scale: ColorScale | None = None

    def set_scale(self, scale: ColorScale) -> None:
        self._scale = scale
        self.redraw_canvas()

    def draw_canvas(self, canvas: Canvas) -> None:
        if self._scale:
            self._scale.draw_legend(canvas)
