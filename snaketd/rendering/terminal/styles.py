"""Conversion of canvas colors and spans to Rich styles, segments and text."""

import math
import re
from colorsys import hls_to_rgb, rgb_to_hls
from functools import cache

from rich.color import Color, ColorSystem
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from snaketd.formatting import sanitize_text
from snaketd.rendering.terminal.ansi16 import to_ansi16_background, to_ansi16_foreground
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions, Line
from snaketd.rendering.terminal.palette import (
    BACKGROUND,
    BOLD,
    DIM,
    DIVERGING_COLORMAP,
    REVERSE,
    SEQUENTIAL_COLORMAP,
    TEXT,
    UNDERLINE,
    WHITE,
)

DARK_LIGHTNESS_THRESHOLD = 0.3  # a darker color counts as a tint of the background
BLOCK_GLYPH_PATTERN = re.compile("([▀-▐▔-▟]+)")  # glyphs used as graphics rather than text


@cache
def to_rich_color(color_index: int, display: DisplayOptions) -> Color:
    """Return the Rich color for a palette index.

    The light theme keeps the hue and inverts the lightness, which preserves contrast.
    """
    if not display.is_light_theme:
        return Color.from_ansi(color_index)
    if color_index == BACKGROUND:
        return Color.from_ansi(WHITE)
    channels = Color.from_ansi(color_index).get_truecolor().normalized
    hue, lightness, saturation = rgb_to_hls(*channels)
    if not saturation:
        lightness = min(1, max(0, 1.1 - 1.1 * lightness))
    elif lightness < DARK_LIGHTNESS_THRESHOLD:
        lightness = 1.05 - lightness
    else:  # yellow and green look far lighter than blue does
        lightness, saturation = (0.28 if 0.1 < hue < 0.53 else 0.38), 1
        hue = max(0, hue - 0.035) if hue < 0.2 else hue  # otherwise gold would turn olive
    inverted_color = Color.from_rgb(
        *(255 * channel for channel in hls_to_rgb(hue, lightness, saturation))
    )
    return inverted_color.downgrade(ColorSystem.EIGHT_BIT)


@cache
def to_rich_style(foreground: int, background: int | None, display: DisplayOptions) -> Style:
    """Return the Rich style for a foreground (with its flags) and a background.

    A style with a bright background, such as a token or a heat map cell, is the same in both
    themes.
    """
    emphasis = Style(
        bold=bool(foreground & BOLD) or None,
        reverse=bool(foreground & REVERSE) or None,
        underline=bool(foreground & UNDERLINE) or None,
    )
    if not display.has_color:
        return emphasis + Style(dim=foreground & 0xFF == DIM or None)
    if background is not None and _is_bright(background):
        display = display._replace(is_light_theme=False)
    background_color = None if background is None else to_rich_color(background, display)
    return emphasis + Style(
        color=to_rich_color(foreground & 0xFF, display), bgcolor=background_color
    )


@cache
def to_ansi16_style(
    style: Style, background_color_count: int, is_block_glyph: bool = False
) -> Style:
    """Return `style` converted to the 16 ANSI colors, or unchanged if it has no background.

    `is_block_glyph` is for block characters such as "▀". Their foreground is converted like a
    background, so that both parts of the character match the adjacent backgrounds.
    """
    if style.bgcolor is None:
        return style
    # Padding has no foreground.
    color = _find_nearest_color_index(style.color) if style.color else TEXT
    background = to_ansi16_background(
        _find_nearest_color_index(style.bgcolor), background_color_count
    )
    foreground = (
        to_ansi16_background(color, background_color_count)
        if is_block_glyph
        else to_ansi16_foreground(color, background)
    )
    # 16-color terminals show bold text in a dark color as the corresponding bright color.
    is_bold = style.bold and foreground >= 8
    return style + Style(
        color=Color.from_ansi(foreground), bgcolor=Color.from_ansi(background), bold=is_bold
    )


@cache
def _find_nearest_color_index(color: Color) -> int:
    """Return the palette index nearest to `color`.

    Textual converts palette colors to RGB, and Rich's reverse conversion is off by one for some
    grays.
    """
    if color.number is not None:
        return color.number
    rgb = color.get_truecolor()
    return min(
        range(16, 256),
        key=lambda color_index: math.dist(Color.from_ansi(color_index).get_truecolor(), rgb),
    )


def to_ansi16_segments(row_segments: list[Segment], background_color_count: int) -> list[Segment]:
    """Convert segments to the 16 ANSI colors, splitting block glyphs from text."""
    return [
        Segment(
            part,
            style and to_ansi16_style(style, background_color_count, is_block_glyph=index % 2 == 1),
        )
        for text, style, _ in row_segments
        for index, part in enumerate(BLOCK_GLYPH_PATTERN.split(text))
        if part
    ]


def _is_bright(background: int) -> bool:
    _, lightness, saturation = rgb_to_hls(*Color.from_ansi(background).get_truecolor().normalized)
    return saturation > 0 and (
        lightness >= DARK_LIGHTNESS_THRESHOLD
        or background in SEQUENTIAL_COLORMAP + DIVERGING_COLORMAP
    )


def render_row_segments(canvas: Canvas, y: int) -> list[Segment]:
    """Return row `y` of `canvas` as Rich segments in colors that the display supports."""
    display = canvas.display
    row_segments = [
        Segment(text, to_rich_style(foreground, background, display))
        for text, foreground, background in canvas.iter_style_runs(y)
    ]
    if display.is_ansi16:
        return to_ansi16_segments(row_segments, display.background_color_count)
    return row_segments


def to_rich_text(line: Line, display: DisplayOptions) -> Text:
    """Convert `line` to sanitized Rich text, without parsing markup.

    All text passed to Rich or Textual should go through this function.
    """
    spans = [(line, TEXT)] if isinstance(line, str) else line
    parts = (
        (
            display.apply_ascii_fallback(sanitize_text(text)),
            to_rich_style(foreground, None, display),
        )
        for text, foreground in spans
    )
    return Text.assemble(*parts)
