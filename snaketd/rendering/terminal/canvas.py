"""A grid of styled characters, and rectangular views of that grid."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from snaketd.formatting import sanitize_text
from snaketd.rendering.terminal.ascii_fallback import ASCII_FALLBACK_TABLE
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BACKGROUND,
    BLACK,
    BOLD,
    DIM,
    REVERSE,
    TEXT,
    UNDERLINE,
)

Span = tuple[str, int]  # text and foreground
Line = str | Sequence[Span]
VISIBLE_ON_SPACE_FLAGS = REVERSE | UNDERLINE


class DisplayOptions(NamedTuple):
    """The terminal's capabilities and the color theme."""

    has_color: bool = True
    is_ascii: bool = False
    is_light_theme: bool = False  # dark text on a light background, for projectors
    # 256, 16, or 8 on the Linux console. Both 16 and 8 imply 16 foreground colors.
    background_color_count: int = 256

    @property
    def is_ansi16(self) -> bool:
        """Whether there are only 16 colors, so that only hues and four grays are distinct."""
        return self.has_color and self.background_color_count <= 16

    def apply_ascii_fallback(self, text: str) -> str:
        """Return `text` with its glyphs replaced by ASCII if `is_ascii` is set."""
        return (
            text.translate(ASCII_FALLBACK_TABLE) if self.is_ascii and not text.isascii() else text
        )


class Canvas:
    """A grid of characters, each with a foreground and a background.

    Drawing is clipped to the canvas. Text is never parsed as markup, and control characters are
    sanitized. A view from `get_region` shares the root canvas's arrays; `left` and `top` are its
    offset into them.
    """

    def __init__(self, width: int, height: int, display: DisplayOptions) -> None:
        self.width, self.height, self.display = width, height, display
        self.left = self.top = 0
        self.chars = [[" "] * width for _ in range(height)]
        self.foregrounds = [[TEXT] * width for _ in range(height)]
        self.backgrounds = [[BACKGROUND] * width for _ in range(height)]

    def get_region(
        self, x: int, y: int, width: int | None = None, height: int | None = None
    ) -> Canvas:
        """Return a clipped view of a rectangle, which by default extends to the bottom right."""
        x, y = min(max(x, 0), self.width), min(max(y, 0), self.height)
        view = object.__new__(Canvas)
        view.__dict__.update(self.__dict__)
        view.left, view.top = self.left + x, self.top + y
        view.width = max(0, self.width - x if width is None else min(width, self.width - x))
        view.height = max(0, self.height - y if height is None else min(height, self.height - y))
        return view

    def split_at_row(self, height: int, gap: int = 0) -> tuple[Canvas, Canvas]:
        """Return views of the first `height` rows and of the remainder, `gap` rows apart."""
        return self.get_region(0, 0, None, height), self.get_region(0, height + gap)

    def apply_ascii_fallback(self, text: str) -> str:
        return self.display.apply_ascii_fallback(text)

    def measure_text(self, text: str) -> int:
        """Return the number of columns that `text` occupies when drawn."""
        if text.isascii():
            return len(text)
        return cell_len(self.apply_ascii_fallback(sanitize_text(text)))

    def draw_text(
        self, x: int, y: int, text: str, foreground: int = TEXT, background: int | None = None
    ) -> int:
        """Draw `text` from column `x` of row `y`, and return the column after its last character.

        With `background=None`, the existing background is kept.
        """
        cells = _split_into_cells(self.apply_ascii_fallback(sanitize_text(text)))
        start_x, end_x = max(x, 0), min(x + len(cells), self.width)
        if 0 <= y < self.height and start_x < end_x:
            row, columns = self.top + y, slice(self.left + start_x, self.left + end_x)
            chars = self.chars[row]
            # A wide character that is partly overwritten or clipped becomes a space.
            if not chars[columns.start]:
                chars[columns.start - 1] = " "
            if columns.stop < len(chars) and not chars[columns.stop]:
                chars[columns.stop] = " "
            chars[columns] = cells[start_x - x : end_x - x]
            chars[columns.start] = chars[columns.start] or " "
            self.foregrounds[row][columns] = [foreground] * (end_x - start_x)
            if background is not None:
                self.backgrounds[row][columns] = [background] * (end_x - start_x)
            if end_x - x < len(cells) and not cells[end_x - x]:
                self.chars[row][self.left + end_x - 1] = " "
        return x + len(cells)

    def truncate_text(self, text: str, width: int) -> str:
        """Return `text`, shortened with an ellipsis if it is wider than `width` columns."""
        if self.measure_text(text) <= width:
            return text
        text = text[: max(0, width)]
        while text and self.measure_text(text + "…") > width:
            text = text[:-1]
        return text + "…"

    def draw_text_centered(
        self, y: int, text: str, foreground: int = TEXT, background: int | None = None
    ) -> None:
        x = max(0, (self.width - self.measure_text(text) + 1) // 2)
        self.draw_text(x, y, text, foreground, background)

    def draw_text_right(
        self, y: int, text: str, foreground: int = TEXT, background: int | None = None
    ) -> int:
        """Draw `text` right-aligned and return its first column."""
        x = self.width - self.measure_text(text)
        self.draw_text(x, y, text, foreground, background)
        return x

    def draw_spans(self, x: int, y: int, spans: Sequence[Span]) -> int:
        """Draw (text, foreground) pairs left to right, and return the column after the last one."""
        for text, foreground in spans:
            x = self.draw_text(x, y, text, foreground)
        return x

    def draw_glyph(self, x: int, y: int, char: str, foreground: int) -> None:
        """Draw a single-width character if the cell is blank. `char` is not sanitized."""
        if (
            0 <= x < self.width
            and 0 <= y < self.height
            and self.chars[self.top + y][self.left + x] == " "
        ):
            self.chars[self.top + y][self.left + x] = self.apply_ascii_fallback(char)
            self.foregrounds[self.top + y][self.left + x] = foreground

    def fill(self, background: int, char: str = "", foreground: int = DIM) -> None:
        """Set every cell's background and, if `char` is given, its character and foreground."""
        columns = slice(self.left, self.left + self.width)
        for row in range(self.top, self.top + self.height):
            self.backgrounds[row][columns] = [background] * self.width
            if char:
                self.chars[row][columns] = [self.apply_ascii_fallback(char)] * self.width
                self.foregrounds[row][columns] = [foreground] * self.width

    def set_style(self, foreground: int, background: int) -> None:
        """Set every cell's foreground and background, keeping the characters."""
        self.fill(background)
        for row in range(self.top, self.top + self.height):
            self.foregrounds[row][self.left : self.left + self.width] = [foreground] * self.width

    def highlight(self) -> None:
        """Apply the selection style to every cell."""
        self.set_style((BLACK if self.display.has_color else TEXT | REVERSE) | BOLD, ACCENT)

    def get_row(self, y: int) -> tuple[list[str], list[int], list[int]]:
        """Return the mutable characters, foregrounds and backgrounds of a root canvas row.

        In a view, add `top` to `y` and `left` to each column index.
        """
        return self.chars[y], self.foregrounds[y], self.backgrounds[y]

    def iter_style_runs(self, y: int) -> Iterator[tuple[str, int, int]]:
        """Yield row `y` of the root canvas as (text, foreground, background) runs of one style.

        A space whose foreground is invisible joins an adjacent run with the same background, which
        halves the bytes per frame.
        """
        chars, start, foreground, background, is_blank = self.chars[y], 0, TEXT, BACKGROUND, True
        cells = zip(*self.get_row(y), strict=True)
        for x, (char, cell_foreground, cell_background) in enumerate(cells):
            is_invisible = char == " " and not cell_foreground & VISIBLE_ON_SPACE_FLAGS
            is_same_style = (
                cell_foreground == foreground
                or (is_invisible and not foreground & VISIBLE_ON_SPACE_FLAGS)
                or (is_blank and not cell_foreground & VISIBLE_ON_SPACE_FLAGS)
            )
            if x and not (
                is_same_style and (cell_background == background or not self.display.has_color)
            ):
                yield "".join(chars[start:x]), foreground, background
                start, is_blank = x, True
            if is_blank:
                foreground, background, is_blank = cell_foreground, cell_background, is_invisible
        yield "".join(chars[start:]), foreground, background

    def to_plain_text(self) -> str:
        """Return the characters of the whole root canvas, even for a view, without styles."""
        return "\n".join("".join(row).rstrip() for row in self.chars)


def _split_into_cells(text: str) -> Sequence[str]:
    """Split `text` into one string per column.

    A wide character is followed by an empty string, and combining marks join their base character.
    """
    if text.isascii() or (cell_len(text) == len(text) and max(text) < "\u2e80"):
        return text
    cells: list[str] = []
    for char in text:
        if width := cell_len(char):
            cells += [char, ""][:width]
        elif cells:
            cells[-1 if cells[-1] else -2] += char
    return cells
