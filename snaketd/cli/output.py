"""Printing, progress bars and common flags for the headless commands."""

import contextlib
import locale
import math
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

from rich.cells import cell_len
lazy from rich.color import ColorSystem
lazy from rich.console import Console, JustifyMethod, RenderableType
lazy from rich.table import Column, Table
lazy from rich.text import Text

from snaketd import files
from snaketd.formatting import format_time_remaining, sanitize_text
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
lazy from snaketd.rendering.terminal.styles import render_row_segments
lazy from snaketd.training.jit.compile_policy import (
    compile_status_callback,
    get_time_excluding_compilation,
)

MIN_TERMINAL_WIDTH, MAX_CANVAS_WIDTH, UNLIMITED_WIDTH = 60, 120, 1_000_000  # columns
MAX_RICH_TABLE_ROW_COUNT = 50  # longer tables are aligned without Rich, which is slow
PROGRESS_DELAY_SECONDS = 0.4  # shorter tasks show no progress bar
PROGRESS_BAR_WIDTH = 30


def get_option_arguments(arguments: Namespace) -> dict[str, object]:
    """Return the text of each setting flag that was given, keyed by the setting's name."""
    argument_items = vars(arguments).items()
    return {
        name.removeprefix("option_"): text
        for name, text in argument_items
        if name.startswith("option_") and text is not None
    }


def detect_display_options(arguments: Namespace) -> DisplayOptions:
    """Return the display options that the flags, stdout and the environment variables imply."""
    # Under LC_ALL=C Python still writes UTF-8, so on POSIX the locale's encoding is checked too.
    encodings = [sys.stdout.encoding or "", *([locale.getencoding()] if os.name == "posix" else [])]
    supports_unicode = all(encoding.lower().startswith("utf") for encoding in encodings)
    return DisplayOptions(
        has_color=_supports_ansi(sys.stdout) and not os.environ.get("NO_COLOR"),
        is_ascii=arguments.ascii or not supports_unicode,
        is_light_theme=arguments.light,
        background_color_count=_detect_background_color_count(),
    )


def _detect_background_color_count() -> int:
    """Detect the color count as Rich does, without the cost of importing `rich.console`."""
    term = os.environ.get("TERM", "").lower()
    if term.startswith("linux"):
        return 8
    has_true_color = os.environ.get("COLORTERM", "").lower() in ("truecolor", "24bit")
    return 256 if has_true_color or os.name == "nt" or term.endswith(("256color", "kitty")) else 16


def _supports_ansi(stream: TextIO) -> bool:
    """Return whether `stream` is a terminal that interprets ANSI escape codes."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def print_json(data: object) -> None:
    print(files.format_strict_json(data))


def _format_aligned_row(row: Sequence[str], widths: Sequence[int]) -> str:
    """Pad the cells to `widths`: the first is left-aligned, and the others right-aligned."""
    paddings = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
    right_aligned_cells = (
        padding + cell for padding, cell in zip(paddings[1:], row[1:], strict=True)
    )
    return "  ".join([row[0] + paddings[0], *right_aligned_cells])


class Printer:
    """A writer of text, tables and canvases to stdout.

    Text is sanitized and never parsed as markup. Piped output is not wrapped, so that it can be
    searched line by line.
    """

    def __init__(self, arguments: Namespace) -> None:
        self.display = detect_display_options(arguments)
        terminal_width = max(MIN_TERMINAL_WIDTH, shutil.get_terminal_size().columns)
        self.width = min(MAX_CANVAS_WIDTH, terminal_width)
        self.text_width = terminal_width if sys.stdout.isatty() else UNLIMITED_WIDTH

    def print_canvas(
        self, height: int, draw: Callable[[Canvas], object], width: int | None = None
    ) -> None:
        """Print a canvas of `height` rows, after `draw` has painted it."""
        canvas = Canvas(width or self.width, height, self.display)
        draw(canvas)
        if not self.display.has_color:
            print(canvas.to_plain_text())
            return
        for y in range(height):
            styled_segments = (
                style.render(text, color_system=ColorSystem.EIGHT_BIT) if style else text
                for text, style, _ in render_row_segments(canvas, y)
            )
            print("".join(styled_segments))

    def print_lines(self, *lines: str) -> None:
        """Print `lines` without wrapping, so that commands and paths can be copied."""
        for line in lines:
            print(self._sanitize_text(line).rstrip())

    def print_paragraphs(self, *paragraphs: str) -> None:
        """Print `paragraphs`, word-wrapped to the terminal's width."""
        for paragraph in map(self._sanitize_text, paragraphs):
            if cell_len(paragraph) > self.text_width:
                self._print_renderable(paragraph, self.text_width)
            else:
                self.print_lines(paragraph)

    def print_table(self, rows: Sequence[Sequence[str]]) -> None:
        """Print `rows`, the first as the header. Only the first column is left-aligned."""
        if len(rows) > MAX_RICH_TABLE_ROW_COUNT and self._try_print_aligned_table(rows):
            return
        table = self._create_grid(
            rows, ["right" if column_index else "left" for column_index in range(len(rows[0]))]
        )
        table.rows[0].style = "bold"
        self._print_renderable(table, self.text_width)

    def _try_print_aligned_table(self, rows: Sequence[Sequence[str]]) -> bool:
        """Print `rows` without Rich's table layout, which takes 0.5 ms per row.

        Return False, having printed nothing, if the table is so wide that cells must wrap.
        """
        cells = [[self._sanitize_text(cell) for cell in row] for row in rows]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        if sum(widths) + 2 * len(widths) > self.text_width:
            return False
        header, *body = (_format_aligned_row(row, widths) for row in cells)
        self._print_renderable(Text(header, "bold"), self.text_width)
        self.print_lines(*body)
        return True

    def print_pairs(self, pairs: Iterable[tuple[str, str]], wrap: bool = True) -> None:
        """Print (name, value) pairs in two columns, word-wrapped if `wrap` is true."""
        table = self._create_grid(pairs, ["left", "left"])
        self._print_renderable(table, self.text_width if wrap else UNLIMITED_WIDTH)

    def _sanitize_text(self, text: str) -> str:
        return self.display.apply_ascii_fallback(sanitize_text(text))

    def _create_grid(
        self, rows: Iterable[Sequence[str]], alignments: Sequence[JustifyMethod]
    ) -> Table:
        columns = (Column(justify=alignment, overflow="fold") for alignment in alignments)
        table = Table.grid(*columns, padding=(0, 2, 0, 0))
        for row in rows:
            table.add_row(*(Text(self._sanitize_text(cell)) for cell in row))
        return table

    def _print_renderable(self, renderable: RenderableType, width: int) -> None:
        console = Console(
            width=width,
            height=1,  # with both width and height, Rich does not query the terminal
            color_system="256" if self.display.has_color else None,
            markup=False,
            emoji=False,
            highlight=False,
        )
        with console.capture() as capture:
            console.print(renderable)
        for line in capture.get().splitlines():
            print(line.rstrip())


@contextlib.contextmanager
def show_progress_bar() -> Iterator[Callable[[float], None]]:
    """Yield a callback that draws a progress bar on stderr, if that is a terminal.

    The callback takes the completed fraction, or infinity once only the exact values remain to be
    computed. The bar is erased on exit.
    """
    start_time = last_draw_time = get_time_excluding_compilation()

    def update_progress(fraction: float) -> None:
        nonlocal last_draw_time
        current_time = get_time_excluding_compilation()
        if (elapsed_seconds := current_time - start_time) <= PROGRESS_DELAY_SECONDS:
            return
        if fraction == math.inf:
            last_draw_time = current_time
            _write_status_line("Computing the exact values for comparison...")
        elif current_time - last_draw_time > 0.1:
            fraction, last_draw_time = min(fraction, 1.0), current_time
            bar = ("#" * int(PROGRESS_BAR_WIDTH * fraction)).ljust(PROGRESS_BAR_WIDTH, "-")
            remaining_text = format_time_remaining(elapsed_seconds, fraction)
            _write_status_line(f"[{bar}] {fraction:.0%}{remaining_text}")

    context_token = compile_status_callback.set(_write_status_line)
    try:
        yield update_progress
    finally:
        compile_status_callback.reset(context_token)
        if last_draw_time > start_time:
            _write_status_line("")


def _write_status_line(text: str) -> None:
    if _supports_ansi(sys.stderr):
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def print_to_stderr(line: str) -> None:
    """Print `line` on stderr, after erasing any progress bar."""
    _write_status_line("")
    print(line, file=sys.stderr)


def redirect_stdout_to_stderr() -> contextlib.AbstractContextManager[object]:
    """Return a context in which prints go to stderr, so libraries cannot corrupt the output."""
    return contextlib.redirect_stdout(sys.stderr)
