"""The placement of a world on a canvas, and queries about map sizes."""

from collections.abc import Iterator

from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.palette import MUTED
from snaketd.rendering.terminal.world_renderer import Point, get_renderer
from snaketd.worlds.world import World


class WorldMap:
    """A world laid out on a canvas, scrolled if necessary to keep `focus_state` visible.

    `focus_state` defaults to the start state. `is_compact` is for maps that are printed or shown
    side by side: they are aligned to the top instead of centered, and may omit labels.
    """

    def __init__(
        self, canvas: Canvas, world: World, focus_state: int | None = None, is_compact: bool = False
    ) -> None:

        self.world, self.renderer = world, get_renderer(world)
        self.is_compact = is_compact
        self.are_cells_disabled = False  # set by a base layer without cells, such as a card table
        self.has_action_panel = False  # set by a screen that lists the actions' outcomes itself
        self.focus_state = focus_state = world.start_state if focus_state is None else focus_state
        self.layout = self.renderer.create_layout(
            canvas.width, canvas.height, focus_state, is_compact
        )
        width, height = self.layout.width, self.layout.height
        top = 0 if is_compact else (canvas.height - height) // 2
        self.canvas = canvas.get_region((canvas.width - width) // 2, top, width, height)
        _, _, self.cell_width, self.cell_height = self.layout.get_box(focus_state)

    def get_cell_center(self, state: int) -> Point:
        """Return the center of the cell of `state`, at 2 units per column and 4 per row."""
        x, y, width, height = self.layout.get_box(state)
        return 2 * x + width + 1, 4 * y + 2 * height - 0.5

    def is_visible(self, state: int) -> bool:
        x, y, _, _ = self.layout.get_box(state)
        return 0 <= x < self.canvas.width and 0 <= y < self.canvas.height

    def get_cell(self, state: int) -> Canvas:
        """Return the region of the cell of `state`, or an empty region if it is not drawn."""
        if self.are_cells_disabled or not self.is_visible(state):
            return self.canvas.get_region(0, 0, 0, 0)
        return self.canvas.get_region(*self.layout.get_box(state))

    def iter_cells(self) -> Iterator[tuple[int, Canvas]]:
        """Yield each visible state with the region of its cell."""
        for state, box in () if self.are_cells_disabled else self.layout.iter_visible_boxes():
            yield state, self.canvas.get_region(*box)

    def find_state_at(self, x: int, y: int) -> int | None:
        """Return the state at (`x`, `y`) in root canvas coordinates, or None."""
        x, y = x - self.canvas.left, y - self.canvas.top
        for state, box in self.layout.iter_visible_boxes():
            if 0 <= x - box.x < box.width and 0 <= y - box.y < box.height:
                return state
        return None

    def draw_scroll_indicators(self) -> None:
        """Draw an arrow for each direction in which cells are scrolled out of view."""
        right, bottom = self.canvas.width - 1, self.canvas.height - 1
        center_y = self.canvas.height // 2
        arrows = (right, 0, "▲"), (right, bottom, "▼"), (0, center_y, "◀"), (right, center_y, "▶")
        for has_overflow, (x, y, arrow) in zip(self.layout.get_overflow(), arrows, strict=True):
            if has_overflow:
                self.canvas.draw_text(x, y, arrow, MUTED)


def compute_map_size(world: World, width: int, height: int) -> tuple[int, int]:
    """Return the (width, height) of the map of `world`, given `width` and `height` available."""
    layout = get_renderer(world).create_layout(width, height, world.start_state, is_compact=False)
    return layout.width, layout.height


def fits_without_scrolling(world: World, width: int, height: int) -> bool:
    layout = get_renderer(world).create_layout(width, height, world.start_state, is_compact=False)
    return not any(layout.get_overflow())


def find_neighbor(world: World, state: int, dy: int, dx: int) -> int:
    """Return the adjacent state on the map in direction (`dy`, `dx`), or `state` at an edge."""
    return get_renderer(world).find_neighbor(state, dy, dx)
