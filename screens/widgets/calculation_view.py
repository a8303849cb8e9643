"""A widget that shows the arithmetic of an update."""

from collections.abc import Iterator
from textwrap import wrap

from rich.cells import cell_len, set_cell_size

from snaketd.rendering.terminal.canvas import DisplayOptions, Line
from snaketd.rendering.terminal.palette import ACCENT, BLUE, BOLD, MUTED, TEXT
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.text_views import WrappedTextWidget
from snaketd.training.inspection.explanation import CalculationRow, UpdateExplanation

MIN_WIDTH = 8


class CalculationView(WrappedTextWidget):
    """A widget that shows an `UpdateExplanation`: the arithmetic of one value update.

    Each calculation takes one row if all of them fit the width. Otherwise, its numbers go below its
    formula.
    """

    _explanation: UpdateExplanation | None = None

    def set_explanation(self, explanation: UpdateExplanation | None) -> None:
        if explanation != self._explanation:
            self._explanation = explanation
            self.refresh_changed_rows()

    def format_lines(self, width: int) -> list[Line]:
        if not self._explanation:
            return []
        width = max(MIN_WIDTH, width)
        return list(_format_explanation(self._explanation, width, get_display_options(self)))


def _format_explanation(
    explanation: UpdateExplanation, width: int, display: DisplayOptions
) -> Iterator[Line]:
    """Yield the lines of `explanation`, with its calculations laid out for `width` columns."""
    yield [(explanation.headline, TEXT | BOLD)]
    if explanation.subject:
        yield [(explanation.subject, ACCENT)]
    if explanation.rewards_text:
        yield [(explanation.rewards_text, TEXT)]
    rows = [
        [display.apply_ascii_fallback(part) for part in _format_row_parts(row)]
        for row in explanation.rows
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for formula, substitution, result in rows:
        if sum(widths) + 3 <= width:
            formula = set_cell_size(formula, widths[0])
            substitution = set_cell_size(substitution, widths[1])
            yield [(f" {formula}  ", BLUE), (substitution, TEXT), (result, ACCENT | BOLD)]
        else:
            yield from _format_stacked_row(formula, substitution, result, width)
    if explanation.comment:
        yield [(explanation.comment, MUTED)]


def _format_row_parts(row: CalculationRow) -> tuple[str, str, str]:
    """Return the formula, substitution and result of `row`, with their equals signs."""
    formula = f"{row.name} {'' if row.formula.startswith('+=') else '= '}{row.formula}"
    return formula, f"= {row.substitution} " if row.substitution else "", f"= {row.result}"


def _format_stacked_row(formula: str, substitution: str, result: str, width: int) -> Iterator[Line]:
    """Yield `formula`, and below it `substitution` and `result`, wrapped to `width`.

    Lines never break within `result` or at a minus sign.
    """
    for line in wrap(formula, width, subsequent_indent="  ", break_on_hyphens=False):
        yield [(line, BLUE)]
    *lines, last_line = wrap(substitution, width - 1, break_on_hyphens=False) or [""]
    if last_line and cell_len(f" {last_line} {result}") > width:
        lines, last_line = [*lines, last_line], ""
    for line in lines:
        yield f" {line}"
    yield [(f" {last_line} " if last_line else " ", TEXT), (result, ACCENT | BOLD)]
