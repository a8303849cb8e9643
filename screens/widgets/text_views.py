"""Widgets for selectable, wrapped text that may change many times per second."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest

from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Region, Size
from textual.widget import Widget

from snaketd.rendering.terminal.canvas import DisplayOptions, Line, Span
from snaketd.rendering.terminal.palette import MUTED, TEXT
from snaketd.rendering.terminal.styles import to_rich_text
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.terminal.workarounds import PatchedWidget


def to_content(line: Line, display: DisplayOptions) -> Content:
    """Convert `line` to Textual content. Results are cached."""
    return _create_cached_content(line if isinstance(line, str) else tuple(line), display)


@lru_cache(maxsize=512)
def _create_cached_content(line: str | tuple[Span, ...], display: DisplayOptions) -> Content:
    return Content.from_rich_text(to_rich_text(line, display))


def format_key_values(*rows: tuple[str, str] | tuple[str, str, int], gap: int = 2) -> list[Line]:
    """Return a line for each (name, value[, foreground]) row, with the values right-aligned."""
    width = max((cell_len(row[0] + row[1]) for row in rows), default=0) + gap
    return [
        [
            (name + " " * (width - cell_len(name + value)), MUTED),
            (value, foreground[0] if foreground else TEXT),
        ]
        for name, value, *foreground in rows
    ]


class WrappedTextWidget(PatchedWidget):
    """A text widget that, unlike `Static`, refreshes only changed rows and rarely needs a layout.

    Subclasses override `format_lines` or `build_contents`, and call `refresh_changed_rows` after a
    change.
    """

    DEFAULT_CSS = "WrappedTextWidget { height: auto; }"
    _rows: Sequence[tuple[Content, int]] = ()

    def format_lines(self, width: int) -> Sequence[Line]:
        raise NotImplementedError

    def build_contents(self, width: int) -> list[Content]:
        display_options = get_display_options(self)
        return [to_content(line, display_options) for line in self.format_lines(width)]

    def _wrap_rows(self, width: int) -> list[tuple[Content, int]]:
        """Return (line, row index within the line) for each screen row at `width` columns."""
        style_rules, width = self.styles.get_rules(), max(1, width)
        return [
            (content, row)
            for content in self.build_contents(width)
            for row in range(
                content.get_height(style_rules, width) if content.cell_length > width else 1
            )
        ]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._wrap_rows(width))

    def render(self) -> Content:
        self._rows = self._wrap_rows(self.size.width)
        return Content("\n").join(self.build_contents(self.size.width or self.app.size.width))

    def refresh_changed_rows(self) -> None:
        """Refresh the rows that changed, and request a layout only if the height changed."""
        if not (width := self.size.width):
            self.refresh(layout=True)
            return
        old_rows, self._rows = self._rows, self._wrap_rows(width)
        changed_regions = [
            Region(0, y, width, 1)
            for y, (old_row, new_row) in enumerate(zip_longest(old_rows, self._rows))
            if not (
                old_row and new_row and old_row[1] == new_row[1] and old_row[0].is_same(new_row[0])
            )
        ]
        has_auto_height = self.styles.height is None or self.styles.height.is_auto
        needs_layout = has_auto_height and len(self._rows) != self.size.height
        if changed_regions or needs_layout:
            self.refresh(*changed_regions, layout=needs_layout)


class TextView(WrappedTextWidget):
    """A list of styled lines, wrapped to the widget's width."""

    def __init__(
        self, lines: Sequence[Line] = (), *, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(id=id, classes=classes)
        self._lines = list(lines)

    def format_lines(self, width: int) -> Sequence[Line]:
        return self._lines

    def set_lines(self, lines: Sequence[Line]) -> None:
        if list(lines) != self._lines:
            self._lines = list(lines)
            self.refresh_changed_rows()


class StatusLine(Widget):
    """One row with text at each end.

    If the texts do not fit, the left one is truncated, or the right one with `truncates_right`.
    """

    DEFAULT_CSS = "StatusLine { height: 1; padding: 0 1; text-wrap: nowrap; }"

    def __init__(self, *, id: str | None = None, truncates_right: bool = False) -> None:
        super().__init__(id=id)
        self._truncates_right = truncates_right
        self._texts: tuple[Line, Line] = "", ""

    def set_texts(self, left: Line, right: Line) -> None:
        if (left, right) != self._texts:
            self._texts = left, right
            self.refresh()

    def render(self) -> Content:
        left, right = (to_content(text, get_display_options(self)) for text in self._texts)
        available_width = self.content_size.width - 1
        if self._truncates_right:
            right = right.truncate(max(1, available_width - left.cell_length), ellipsis=True)
        else:
            left = left.truncate(max(1, available_width - right.cell_length), ellipsis=True)
        return left + " " * (1 + available_width - left.cell_length - right.cell_length) + right
