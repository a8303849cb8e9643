"""A table with a row cursor, for thousands of rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import MUTED
from snaketd.rendering.terminal.styles import to_rich_text
from snaketd.screens.terminal.terminal_app import get_display_options

HEADER_HEIGHT = 1


class TableColumn(NamedTuple):
    """The heading, width and alignment of a `VirtualTable` column."""

    name: str
    width: int | None = None  # None gives the last column the remaining width
    is_numeric: bool = False  # numeric columns are right-aligned


class VirtualTable[Item](ScrollView, can_focus=True):
    """A scrollable table with a fixed header, a row cursor and one row per item.

    Only the visible rows are formatted.
    """

    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"virtual-table--cursor"}
    DEFAULT_CSS = "VirtualTable { height: 1fr; overflow-x: hidden; }"
    BINDINGS = [
        Binding("home", "scroll_home"),
        Binding("end", "scroll_end"),
        Binding("pageup", "page_up"),
        Binding("pagedown", "page_down"),
    ]

    class Highlighted(Message):
        """Posted whenever the cursor row is set, even to the same row."""

    class Selected(Message):
        """Posted when a row is clicked."""

    def __init__(
        self,
        columns: Sequence[TableColumn],
        items: Sequence[Item],
        format_cells: Callable[[Item], Sequence[Line]],
    ) -> None:
        super().__init__()
        self._columns, self.items, self._format_cells = columns, items, format_cells
        self.cursor_row = 0

    @property
    def selected_item(self) -> Item:
        return self.items[self.cursor_row]

    @property
    def _visible_row_count(self) -> int:
        return max(1, self.size.height - HEADER_HEIGHT)

    def on_mount(self) -> None:
        self.virtual_size = Size(0, HEADER_HEIGHT + len(self.items))

    def set_items(self, items: Sequence[Item]) -> None:
        """Display `items`, unless it is the list already displayed. The cursor keeps its index."""
        if items is not self.items:
            self.items, self.virtual_size = items, Size(0, HEADER_HEIGHT + len(items))
            self.cursor_row = max(0, min(self.cursor_row, len(items) - 1))
            self.refresh()

    def set_cursor_row(self, row: int) -> None:
        """Move the cursor to `row` (clamped), scroll it into view, and post `Highlighted`."""
        row = max(0, min(row, len(self.items) - 1))
        for changed_row in (self.cursor_row, row):
            self.refresh_line(HEADER_HEIGHT + changed_row)
        self.cursor_row = row
        first_row = clamp(self.scroll_offset.y, row + 1 - self._visible_row_count, row)
        self.scroll_to(y=first_row, animate=False)
        self.post_message(self.Highlighted())

    def on_click(self, event: events.Click) -> None:
        row = self.scroll_offset.y + event.y - HEADER_HEIGHT
        if event.y >= HEADER_HEIGHT and row < len(self.items):
            self.set_cursor_row(row)
            self.post_message(self.Selected())

    def action_scroll_home(self) -> None:
        self.set_cursor_row(0)

    def action_scroll_end(self) -> None:
        self.set_cursor_row(len(self.items))

    def action_page_up(self) -> None:
        self.set_cursor_row(self.cursor_row - self._visible_row_count)

    def action_page_down(self) -> None:
        self.set_cursor_row(self.cursor_row + self._visible_row_count)

    def render_line(self, y: int) -> Strip:
        row, width = self.scroll_offset.y + y - HEADER_HEIGHT, self.scrollable_content_region.width
        if not self.items or (y >= HEADER_HEIGHT and row >= len(self.items)):
            return Strip.blank(width, self.rich_style)
        if y < HEADER_HEIGHT:
            text = self._format_row([[(column.name, MUTED)] for column in self._columns])
        else:
            text = self._format_row(self._format_cells(self.items[row]))
        text.truncate(width, pad=True)
        if y >= HEADER_HEIGHT and row == self.cursor_row:
            text.stylize(self.get_component_rich_style("virtual-table--cursor"))
        return Strip(text.render(self.app.console), width).apply_style(self.rich_style)

    def _format_row(self, cells: Sequence[Line]) -> Text:
        texts, available_width = [], self.size.width - 1
        for cell, column in zip(cells, self._columns, strict=True):
            text = to_rich_text(cell, get_display_options(self))
            width = column.width or max(1, available_width - 1)
            text.truncate(width, overflow="ellipsis")
            text.align("right" if column.is_numeric else "left", width)
            text.pad_left(1)
            texts.append(text)
            available_width -= 1 + width
        return Text(no_wrap=True).join(texts)
