"""Conversion from the 256-color palette to the 16 ANSI colors.

The nearest color by RGB distance is gray for most tints, so this conversion preserves hue instead.
A foreground that would be unreadable on its background is replaced.
"""

from bisect import bisect
from colorsys import rgb_to_hsv
from functools import cache

from rich.color import Color

from snaketd.rendering.terminal.palette import (
    DIVERGING_COLORMAP,
    LANDING,
    SEQUENTIAL_COLORMAP,
    SERIES_COLORS,
)

_BLACK, _RED, _GREEN, _YELLOW, _BLUE, _MAGENTA, _CYAN, _SILVER, _GRAY = range(9)
_BRIGHT_OFFSET, _WHITE = 8, 15
_HUES = (_RED, _YELLOW, _GREEN, _CYAN, _BLUE, _MAGENTA, _RED)
_HUE_BOUNDARIES = (25, 75, 155, 196, 255, 345)  # degrees
_GRAYS, _GRAY_BOUNDARIES = (_BLACK, _GRAY, _SILVER, _WHITE), (0.21, 0.56, 0.84)
# Colors that would otherwise merge with a neighbor or be out of order in their colormap.
_COLOR_OVERRIDES = {
    SEQUENTIAL_COLORMAP[2]: _BLUE,
    LANDING: _CYAN,
    SERIES_COLORS[0]: _CYAN + _BRIGHT_OFFSET,  # blue is too dark for a thin line
    SERIES_COLORS[4]: _YELLOW,
    SERIES_COLORS[5]: _MAGENTA,
    SERIES_COLORS[7]: _CYAN,
    **dict.fromkeys(DIVERGING_COLORMAP[-2:], _RED + _BRIGHT_OFFSET),
}
# By background: the foregrounds that are readable in both xterm and the Linux console.
_READABLE_FOREGROUNDS = {
    0: (1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
    1: (7, 10, 11, 14, 15),
    2: (0, 4),
    3: (0,),
    4: (2, 6, 7, 9, 10, 11, 13, 14, 15),
    5: (0, 7, 10, 11, 14, 15),
    6: (0, 4),
    7: (0, 1, 4, 5, 8, 12),
    8: (7, 10, 11, 14, 15),
    9: (0, 4),
    10: (0, 1, 4, 5, 8, 12),
    11: (0, 1, 4, 5, 8, 9, 12),
    12: (7, 10, 11, 14, 15),
    13: (0, 4),
    14: (0, 1, 4, 5, 8, 12),
    15: (0, 1, 2, 4, 5, 8, 9, 12),
}


@cache
def to_ansi16(color: int) -> int:
    """Return the ANSI color of similar hue and brightness to a 256-color index."""
    if color < 16:
        return color
    hue, saturation, value = rgb_to_hsv(*Color.from_ansi(color).get_truecolor().normalized)
    if not saturation:
        return _GRAYS[bisect(_GRAY_BOUNDARIES, value)]
    return _COLOR_OVERRIDES.get(
        color, _HUES[bisect(_HUE_BOUNDARIES, 360 * hue)] + _BRIGHT_OFFSET * (value > 0.8)
    )


def to_ansi16_background(color: int, background_color_count: int) -> int:
    """Return the ANSI background color for the 256-color index `color`.

    If `background_color_count` is 8, as on the Linux console, a bright color becomes its dark
    variant. Dark gray becomes blue, because it would otherwise merge with black.
    """
    background = to_ansi16(color)
    if background_color_count > 8:
        return background
    return _BLUE if background == _GRAY else background % _BRIGHT_OFFSET


def to_ansi16_foreground(color: int, background: int) -> int:
    """Return an ANSI color for the 256-color index `color` that is readable on `background`.

    `background` is an ANSI color. The result is the first readable one of: `to_ansi16(color)`, its
    bright or dark variant, another gray (only for grays), white and black.
    """
    foreground = to_ansi16(color)
    gray_fallbacks = (_GRAY, _SILVER) if foreground in (_BLACK, _GRAY, _SILVER) else ()
    candidates = (foreground, foreground ^ _BRIGHT_OFFSET, *gray_fallbacks, _WHITE, _BLACK)
    return next(
        candidate for candidate in candidates if candidate in _READABLE_FOREGROUNDS[background]
    )
