"""Base class and layout for worlds drawn as a grid of equal cells."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.cell_renderer import CellRenderer
from snaketd.rendering.terminal.layout import Box, CellLayout, compute_visible_range

MAX_CELL_WIDTH = 16
SCROLLING_CELL_WIDTH = 5
MIN_STRETCH_CELL_HEIGHT = 4  # rows; in shorter cells, one extra row would be noticeable


class TileRenderer(CellRenderer):
    """A renderer that arranges states in rows and columns, row-major by default."""

    has_cell_labels: ClassVar[bool] = True  # whether a cell needs a separate row for its label
    # Whether tall cells may grow by one row each to use up the spare height.
    can_stretch_rows: ClassVar[bool] = False

    def get_position(self, state: int) -> tuple[int, int]:
        """Return the row and column of `state`."""
        return divmod(state, self.shape[1])

    @cached_property
    def state_by_position(self) -> dict[tuple[int, int], int]:
        return {self.get_position(state): state for state in range(self.world.n_states)}

    def find_neighbor(self, state: int, dy: int, dx: int) -> int:
        row, column = self.get_position(state)
        return self.state_by_position.get((row + dy, column + dx), state)

    def get_cell_background(self, state: int) -> int:
        is_odd_cell = sum(self.get_position(state)) % 2
        return palette.ALTERNATE_CELL_BACKGROUND if is_odd_cell else palette.CELL_BACKGROUND

    def get_min_cell_width(self, with_label: bool) -> int:
        return 3

    @property
    def preferred_cell_width(self) -> int:
        """The width, in columns, up to which a cell may grow even if it is only one row tall."""
        return 6

    @property
    def min_width(self) -> int:
        return self.get_min_cell_width(with_label=False) * self.shape[1]

    def create_layout(
        self, width: int, height: int, focus_state: int, is_compact: bool
    ) -> CellLayout:
        """Return a layout with the largest cells that fit, limited in size and aspect ratio.

        If the smallest cells do not fit, the layout scrolls to `focus_state`.
        """
        row_count, column_count = self.shape
        min_cell_width = self.get_min_cell_width(
            with_label=not is_compact or height >= 2 * row_count
        )
        cell_width = min(width // column_count, MAX_CELL_WIDTH)
        if cell_width < min_cell_width:
            cell_width = max(min_cell_width, SCROLLING_CELL_WIDTH)
        cell_height = min(
            height // row_count,
            (cell_width + 1) // 2 if cell_width < 8 else cell_width * 2 // 5 + 1,
        )
        if cell_height < 1:
            cell_height = 2 if self.has_cell_labels and height >= 10 else 1
        cell_width = max(
            min_cell_width, min(cell_width, max(2 * cell_height + 4, self.preferred_cell_width))
        )
        return TileLayout(self, (cell_width, cell_height), (width, height), focus_state)

    def compute_print_size(self, width: int, shows_values: bool) -> tuple[int, int] | None:
        row_count, column_count = self.shape
        if row_count > (20 if self.has_cell_labels else 60) or self.min_width > width:
            return None
        target_width = (
            7 if shows_values else self.preferred_cell_width if self.has_cell_labels else 4
        )
        cell_width = min(
            width // column_count, max(target_width, self.get_min_cell_width(with_label=True))
        )
        return cell_width * column_count, row_count * (2 if self.has_cell_labels else 1)


class TileLayout(CellLayout):
    """A grid of cells whose heights differ by at most one row, scrolled to show `focus_state`."""

    def __init__(
        self,
        renderer: TileRenderer,
        cell_size: tuple[int, int],
        available_size: tuple[int, int],
        focus_state: int,
    ) -> None:
        self._renderer, (self._cell_width, self._cell_height) = renderer, cell_size
        width, height = available_size
        row_count, column_count = renderer.shape
        row, column = renderer.get_position(focus_state)
        self._visible_rows = compute_visible_range(row, height // self._cell_height, row_count)
        self._visible_columns = compute_visible_range(
            column, width // self._cell_width, column_count
        )
        self.width = len(self._visible_columns) * self._cell_width
        self.height = len(self._visible_rows) * self._cell_height
        if renderer.can_stretch_rows and self._cell_height >= MIN_STRETCH_CELL_HEIGHT:
            self.height = min(height, self.height + len(self._visible_rows))

    def get_box(self, state: int) -> Box:
        return self._get_box_at(*self._renderer.get_position(state))

    def _get_box_at(self, row: int, column: int) -> Box:
        x, y = (column - self._visible_columns.start) * self._cell_width, self._get_row_top(row)
        return Box(x, y, self._cell_width, self._get_row_top(row + 1) - y)

    def _get_row_top(self, row: int) -> int:
        row_offset = row - self._visible_rows.start
        return (
            row_offset * self.height // len(self._visible_rows)
            if self._visible_rows
            else row_offset * self._cell_height
        )

    def iter_visible_boxes(self) -> Iterator[tuple[int, Box]]:
        states = self._renderer.state_by_position
        for row in self._visible_rows:
            for column in self._visible_columns:
                if (row, column) in states:
                    yield states[row, column], self._get_box_at(row, column)

    def get_overflow(self) -> tuple[bool, bool, bool, bool]:
        row_count, column_count = self._renderer.shape
        rows, columns = self._visible_rows, self._visible_columns
        return rows.start > 0, rows.stop < row_count, columns.start > 0, columns.stop < column_count
