"""A widget for small tables of frequently changing numbers."""

from collections.abc import Sequence

from textual.content import Content

from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import MUTED
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.text_views import WrappedTextWidget, to_content

MIN_NAME_WIDTH = 3


class NumericTable(WrappedTextWidget):
    """A table with a header row, a left-aligned name column and right-aligned numbers.

    The name column is truncated if the table is too wide.
    """

    _table: Sequence[Sequence[Line]] = ()

    def set_rows(self, rows: Sequence[Sequence[Line]]) -> None:
        table = [list(row) for row in rows]
        for header in table[:1]:
            header[:] = [[(name, MUTED)] if isinstance(name, str) else name for name in header]
        if table != self._table:
            self._table = table
            self.refresh_changed_rows()

    def build_contents(self, width: int) -> list[Content]:
        if not self._table:
            return []
        display_options = get_display_options(self)
        cells = [[to_content(cell, display_options) for cell in row] for row in self._table]
        widths = _compute_column_widths(cells, width)
        return [_align_row(row, widths).truncate(width) for row in cells]


def _align_row(row: list[Content], widths: list[int]) -> Content:
    name = row[0].truncate(widths[0], ellipsis=True, pad=True)
    numeric_cells = zip(row[1:], widths[1:], strict=True)
    return Content().join(
        [name, *(cell.pad_left(width - cell.cell_length) for cell, width in numeric_cells)]
    )


def _compute_column_widths(cells: list[list[Content]], available_width: int) -> list[int]:
    """Return the column widths, shrinking the gaps and then the name column to fit."""
    columns = zip(*cells, strict=True)
    name_width, *numeric_widths = (max(cell.cell_length for cell in column) for column in columns)
    gap = 2 if name_width + sum(numeric_widths) + 2 * len(numeric_widths) <= available_width else 1
    numeric_widths = [width + gap for width in numeric_widths]
    max_name_width = max(MIN_NAME_WIDTH, available_width - sum(numeric_widths))
    return [min(name_width, max_name_width), *numeric_widths]
