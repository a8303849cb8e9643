"""Arrangement of the Watch screen's panels: one panel, several tiles, or one per agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size
from textual.message import Message
from textual.widget import Widget

from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import MUTED, SUCCESS
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.watch.messages import format_agent_label, format_policy_value
from snaketd.screens.watch.panels import PANELS, Panel, PanelState
from snaketd.screens.watch.panels.board_panel import BoardPanel
from snaketd.screens.watch.panels.curve_panel import CurvePanel
from snaketd.screens.widgets.text_views import StatusLine, TextView
from snaketd.training.inspection.snapshot import Snapshot

MIN_TWO_TILE_WIDTH = 150
FOUR_TILE_HEIGHT_THRESHOLD = 42
LONG_STATUS_WIDTH_THRESHOLD = 102
BOARD_PANEL_INDEX, CURVE_PANEL_INDEX = PANELS.index(BoardPanel), PANELS.index(CurvePanel)
TILE_INDEX_BY_PANEL = (0, 1, 2, 2, 3, 1, 3)  # each panel's tile in the 2x2 grid
DEFAULT_TILED_PANELS = (0, 1, 3, 4)
TOTAL_BORDER_SIZE = 2
SPEED_HINT_STEP_LIMIT = 1000  # the hint about full speed disappears after this many steps


class PanelSelection:
    """The panels to show: the current one, and those tiled with it on a large terminal."""

    def __init__(self) -> None:
        self.current_index, self.is_zoomed = BOARD_PANEL_INDEX, False
        self._tiled_indices = list(DEFAULT_TILED_PANELS)

    def select_panel(self, panel_index: int) -> None:
        self.current_index = self._tiled_indices[TILE_INDEX_BY_PANEL[panel_index]] = panel_index

    def get_visible_indices(self, width: int, height: int) -> list[int]:
        """Return the indices in `PANELS` of the one, two or four panels shown at this size."""
        if self.is_zoomed or width < MIN_TWO_TILE_WIDTH:
            return [self.current_index]
        if height > FOUR_TILE_HEIGHT_THRESHOLD:
            return self._tiled_indices
        return [BOARD_PANEL_INDEX, self.current_index or CURVE_PANEL_INDEX]


class PanelGrid(Widget):
    """A container that shows one agent's panels, singly or tiled.

    Hidden panels are mounted and laid out one per frame, so that switching panels is immediate.
    """

    BLANK = True

    @dataclass
    class PanelClicked(Message):
        """Posted when one of several tiles is clicked."""

        panel_index: int

    def __init__(self) -> None:
        super().__init__()
        self._panels: dict[int, Panel] = {}
        self._visible_indices: list[int] = []
        self._last_frame: tuple[PanelState, Size] | None = None
        self._preload_indices = cycle(range(len(PANELS)))

    def update_panels(
        self, panel_state: PanelState, visible_indices: Sequence[int], current_index: int
    ) -> None:
        """Show `panel_state` in the panels at `visible_indices`, and hide the other panels."""
        self.set_class(len(visible_indices) > 1, "tiled")
        tile_size = self._estimate_tile_size(len(visible_indices))
        preload_indices = (
            [next(self._preload_indices)] if list(visible_indices) == self._visible_indices else []
        )
        is_unchanged = (panel_state, self.size) == self._last_frame and not panel_state.animation
        # Switching one tile does not redraw the others.
        unchanged_indices = self._visible_indices if is_unchanged else []
        self._visible_indices, self._last_frame = list(visible_indices), (panel_state, self.size)
        for index in [*visible_indices, *preload_indices]:
            if index not in self._panels:
                self._mount_panel(index, panel_state, tile_size)
            elif not self._panels[index].display:
                self._panels[index].update_layout(panel_state.snapshot.world, tile_size)
        for index, panel in self._panels.items():
            _highlight_border(panel, len(visible_indices) > 1 and index == current_index)
            if index in visible_indices and index not in unchanged_indices:
                panel.update_content(panel_state)
                if isinstance(panel, BoardPanel):
                    panel.hint_view.set_lines(_format_speed_hint(panel_state.snapshot))
            panel.display = index in visible_indices

    def _estimate_tile_size(self, tile_count: int) -> Size:
        """Return the expected content size of each of `tile_count` tiles, before layout.

        A wrong estimate costs one extra frame.
        """
        width, height = self.size
        if tile_count == 1 or not self.size:
            return self.size
        return Size(width // 2 - TOTAL_BORDER_SIZE, height // (tile_count // 2) - TOTAL_BORDER_SIZE)

    def _mount_panel(self, index: int, panel_state: PanelState, tile_size: Size) -> None:
        """Mount `PANELS[index]`, hidden, at the position of its tile."""
        panel = PANELS[index]()
        panel.border_title, panel.display = f"{index + 1} {panel.CAPTION}", False
        panel.update_layout(panel_state.snapshot.world, tile_size)
        tile_index = TILE_INDEX_BY_PANEL[index]
        position = sum(TILE_INDEX_BY_PANEL[other] < tile_index for other in self._panels)
        self.mount(panel, before=position)
        self._panels[index] = panel

    def on_mouse_down(self, event: events.MouseDown) -> None:
        for index, panel in self._panels.items():
            if self.has_class("tiled") and panel.region.contains(*event.screen_offset):
                self.post_message(self.PanelClicked(index))


def _format_speed_hint(snapshot: Snapshot) -> list[Line]:
    if snapshot.step_count < SPEED_HINT_STEP_LIMIT and snapshot.agent_state is not None:
        return [[("Press f for full speed.", SUCCESS)]]
    return []


def _highlight_border(panel: Panel, is_current: bool) -> None:
    """Highlight the border of `panel` if `is_current`, or remove the highlight.

    This toggles the CSS class `current` without restyling the children, whose rules do not use it.
    """
    if panel.has_class("current") != is_current:
        panel.set_class(is_current, "current", update=False)
        panel.app.stylesheet.update_nodes([panel])


class AgentPane(Widget):
    """One agent's panels, below its label if two agents are shown."""

    BLANK = True

    def __init__(self) -> None:
        super().__init__()
        self.name_label, self.panel_grid = TextView(classes="name-label"), PanelGrid()

    def compose(self) -> ComposeResult:
        yield self.name_label
        yield self.panel_grid


class PanelLayout(Widget):
    """The Watch screen's main area: one agent's panels and a status line, or two agents' panels."""

    BLANK = True

    def __init__(self) -> None:
        super().__init__()
        self._agent_panes = AgentPane(), AgentPane()
        self._pane_container = Container(*self._agent_panes, id="agent-panes")
        self._comparison_panel = CurvePanel(id="comparison-curves")
        self._status_line = StatusLine(truncates_right=True)
        self._agent_panes[1].display = self._comparison_panel.display = False

    def compose(self) -> ComposeResult:
        yield self._pane_container
        yield self._comparison_panel
        yield self._status_line

    def update_panes(self, panel_states: Sequence[PanelState], selection: PanelSelection) -> None:
        """Show the selected panels for one or two agents, given a `PanelState` for each."""
        is_pair = len(panel_states) > 1
        self._agent_panes[1].display, self._status_line.display = is_pair, not is_pair
        if is_pair:
            self._update_pane_pair(panel_states, selection)
        else:
            self._update_single_pane(panel_states[0], selection)

    def _update_single_pane(self, panel_state: PanelState, selection: PanelSelection) -> None:
        (width, height), snapshot = self.size, panel_state.snapshot
        self._pane_container.display, self._comparison_panel.display = True, False
        self._agent_panes[0].name_label.set_lines([])
        self._agent_panes[0].panel_grid.update_panels(
            panel_state, selection.get_visible_indices(width, height), selection.current_index
        )
        self._status_line.set_texts(
            format_policy_value(snapshot, width > LONG_STATUS_WIDTH_THRESHOLD),
            [(snapshot.format_current_settings(), MUTED)],
        )

    def _update_pane_pair(
        self, panel_states: Sequence[PanelState], selection: PanelSelection
    ) -> None:
        """Show the current panel for both agents, above their learning curves if those fit.

        If the current panel is Curve, only the chart of both learning curves is shown.
        """
        (width, height), panel_index = self.size, selection.current_index
        self._pane_container.display = panel_index != CURVE_PANEL_INDEX
        self._comparison_panel.display = panel_index == CURVE_PANEL_INDEX or (
            height >= FOUR_TILE_HEIGHT_THRESHOLD and not selection.is_zoomed
        )
        if self._comparison_panel.display:
            self._comparison_panel.plot_comparison(
                [panel_state.snapshot for panel_state in panel_states]
            )
            height = height * 3 // 5
        if not self._pane_container.display:
            return
        # Stack numeric maps vertically if they are too wide to fit side by side.
        row_count, column_count = get_renderer(panel_states[0].snapshot.world).shape
        is_stacked = (
            PANELS[panel_index].IS_NUMERIC
            and width // 2 < 4 * column_count
            and height // 2 > row_count
        )
        self._pane_container.set_class(is_stacked, "stacked")
        for index, panel_state in enumerate(panel_states):
            pane = self._agent_panes[index]
            pane.name_label.set_lines([format_agent_label(panel_state.snapshot, index)])
            pane.panel_grid.update_panels(panel_state, [panel_index], panel_index)
