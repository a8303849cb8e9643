"""A container that divides its area between a world's map and a sidebar."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.geometry import Size
from textual.widget import Widget

from snaketd.rendering.terminal.world_map import compute_map_size, fits_without_scrolling
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.widgets.world_view import DrawCallback, WorldView
from snaketd.worlds.world import World

MIN_SIDEBAR_WIDTH, DEFAULT_BOTTOM_HEIGHT, MIN_TWO_COLUMN_WIDTH = 28, 8, 70
LARGE_SIDEBAR_SIZE = Size(36, 40)


class MapLayout(Widget):
    """A container for a map and a sidebar, which goes where it leaves the map most visible.

    Its CSS classes describe the layout:
    - `beside`: the sidebar is to the right of the map.
    - `large-sidebar`: added to `beside` if the sidebar is large.
    - `below`: the sidebar is below the map.
    - `below-wide`: the sidebar is below the map, with its widgets side by side.
    """

    BLANK = True
    DEFAULT_CSS = """
    MapLayout {
        width: 1fr;
        height: 1fr;

        & > .sidebar { padding: 0 1; }
        & > .sidebar > * { width: 1fr; }
        &.beside { layout: horizontal; }
        &.beside > .sidebar { padding: 0 0 0 1; }
        &.below-wide > .sidebar { layout: horizontal; }
        &.below-wide > .sidebar > * { margin: 0 2 0 0; }
        &.beside > .sidebar > *, &.below > .sidebar > * { margin: 0 0 1 0; }
        & > .sidebar > .last-child { margin: 0 !important; }
    }
    """

    def __init__(
        self,
        *sidebar_widgets: Widget,
        min_bottom_height: int = DEFAULT_BOTTOM_HEIGHT,
        id: str | None = None,
    ) -> None:
        """Create the layout, reserving `min_bottom_height` rows for a sidebar below the map."""
        super().__init__(id=id)
        self.world_view = WorldView()
        self._sidebar = VerticalScroll(*sidebar_widgets, classes="sidebar", can_focus=False)
        self._min_bottom_height = min_bottom_height
        if sidebar_widgets:
            # With the `:last-child` selector, Textual would restyle whenever a sibling is shown.
            sidebar_widgets[-1].add_class("last-child", update=False)
        self._world: World | None = None
        self._layout_key: object = None

    def compose(self) -> ComposeResult:
        yield self.world_view
        yield self._sidebar

    def update_map(self, world: World, draw: DrawCallback, focus_state: int | None = None) -> None:
        """Update the layout for `world`, and redraw the map. See `WorldView.set_world`."""
        self.update_layout(world, self.size)
        self.world_view.set_world(world, draw, focus_state)

    def set_sidebar_visible(self, is_visible: bool) -> None:
        """Show or hide the sidebar. Without it, the map fills the widget."""
        if is_visible != self._sidebar.display:
            self._sidebar.display, self._layout_key = is_visible, None

    def on_resize(self) -> None:
        if self._world:
            self.update_layout(self._world, self.size)

    def update_layout(self, world: World, available_size: Size) -> None:
        """Choose the layout and the map's size for `available_size`.

        Call this while the widget is still hidden, so that it appears in one frame instead of two.
        """
        self._world, (width, height) = world, available_size
        if not available_size or (world, available_size) == self._layout_key:
            return
        self._layout_key = world, available_size
        if not self._sidebar.display:
            self.world_view.styles.width, self.world_view.styles.height = available_size
            return
        sidebar_width = max(MIN_SIDEBAR_WIDTH, width // 4)
        bottom_height = max(self._min_bottom_height, height // 3)
        min_map_height = min(get_renderer(world).shape[0], height // 2)
        area_beside = max(0, width - sidebar_width), height
        area_above = width, max(min_map_height, height - bottom_height)
        size_beside = Size(*compute_map_size(world, *area_beside))
        size_above = Size(*compute_map_size(world, *area_above))
        score_beside = fits_without_scrolling(world, *area_beside), size_beside.area
        score_above = fits_without_scrolling(world, *area_above), size_above.area
        if width >= MIN_TWO_COLUMN_WIDTH and score_beside > score_above:
            layout_class = "beside"
            view_size = size_beside.width, height
            top_margin = (height - size_beside.height) // 2
        else:
            remaining_height = height - size_above.height
            is_wide = width >= max(MIN_TWO_COLUMN_WIDTH, 4 * remaining_height)
            layout_class = "below-wide" if is_wide else "below"
            view_size = width, size_above.height
            top_margin = int(remaining_height > self._min_bottom_height)
        has_large_sidebar = (
            layout_class == "beside"
            and width - size_beside.width > LARGE_SIDEBAR_SIZE.width
            and height >= LARGE_SIDEBAR_SIZE.height
        )
        self.set_class(has_large_sidebar, "large-sidebar")
        if not self.has_class(layout_class):
            self.remove_class("beside", "below", "below-wide", update=False).add_class(layout_class)
        self.world_view.styles.width, self.world_view.styles.height = view_size
        self._sidebar.styles.margin = top_margin, 0, 0, 0
