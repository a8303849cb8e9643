"""Textual themes and line filters, derived from the palette used for maps and charts."""

from functools import cache

from rich.color import ANSI_COLOR_NAMES
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme

from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.ascii_fallback import SINGLE_CHAR_FALLBACK_TABLE
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.rendering.terminal.styles import to_ansi16_segments, to_rich_color

THEME_VARIABLES_BY_COLOR = {
    palette.BACKGROUND: "background surface ansi-background scrollbar-corner-color",
    palette.BAR_BACKGROUND: """
        panel boost scrollbar-background scrollbar-background-hover scrollbar-background-active
    """,
    palette.ALTERNATE_CELL_BACKGROUND: "block-hover-background",
    palette.DIM: "dim border-blurred scrollbar text-disabled",
    palette.MUTED: "muted text-muted scrollbar-hover",
    palette.TEXT: "foreground text ansi-foreground input-cursor-background",
    palette.BLACK: """
        block-cursor-foreground block-cursor-blurred-foreground input-cursor-foreground
    """,
    palette.WHITE: "screen-selection-foreground input-selection-foreground",
    palette.LANDING: "screen-selection-background input-selection-background",
    palette.ACCENT: """
        primary accent border warning scrollbar-active
        block-cursor-background block-cursor-blurred-background
    """,
    palette.BLUE: "secondary",
    palette.SUCCESS: "success",
    palette.ERROR: "error",
}


def create_theme(display: DisplayOptions) -> Theme:
    """Create the dark or light Textual theme from `THEME_VARIABLES_BY_COLOR`."""
    variables = {
        variable_name: _format_css_color(color, variable_name, display)
        for color, variable_names in THEME_VARIABLES_BY_COLOR.items()
        for variable_name in variable_names.split()
    }
    variables |= {"block-cursor-blurred-text-style": "bold", "input-cursor-text-style": "none"}
    return Theme(
        "snaketd-light" if display.is_light_theme else "snaketd-dark",
        primary=variables["primary"],
        foreground=variables["foreground"],
        background=variables["background"],
        surface=variables["surface"],
        panel=variables["panel"],
        dark=not display.is_light_theme,
        ansi=not display.has_color,
        variables=variables,
    )


def _format_css_color(color: int, variable_name: str, display: DisplayOptions) -> str:
    """Return the palette index `color` as the CSS color of the theme variable `variable_name`.

    If `display` has no color, return the terminal's default color instead, or for cursor and
    selection backgrounds magenta, a sentinel that `NoColorFilter` turns into reverse video.
    """
    if display.has_color:
        return to_rich_color(color, display).get_truecolor().hex
    is_highlight = variable_name.endswith("background") and (
        "cursor" in variable_name or "selection" in variable_name
    )
    return "ansi_magenta" if is_highlight else "ansi_default"


class NoColorFilter(LineFilter):
    """A filter that removes all color and shows highlights in reverse video."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, _remove_color(style or Style())) for text, style, _ in segments]


@cache
def _remove_color(style: Style) -> Style:
    is_highlight = style.bgcolor is not None and style.bgcolor.number == ANSI_COLOR_NAMES["magenta"]
    return style.without_color + Style(reverse=is_highlight or None)


class Ansi16Filter(LineFilter):
    """A line filter that reduces colors to the 16 ANSI colors, as maps and charts do."""

    def __init__(self, background_color_count: int) -> None:
        super().__init__()
        self._background_color_count = background_color_count

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return to_ansi16_segments(segments, self._background_color_count)


class AsciiFilter(LineFilter):
    """A filter that replaces Textual's borders, scrollbars and arrows with ASCII."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment._replace(text=segment.text.translate(SINGLE_CHAR_FALLBACK_TABLE))
            for segment in segments
        ]
