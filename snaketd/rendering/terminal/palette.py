"""Color constants, as indices into the 256-color palette, which also works over SSH.

No meaning depends on distinguishing red from green, or on color alone.
"""

import math

# A foreground is a color index combined with any of these flags.
BOLD, REVERSE, UNDERLINE = 1 << 8, 1 << 9, 1 << 10

BACKGROUND, BAR_BACKGROUND, CELL_BACKGROUND, ALTERNATE_CELL_BACKGROUND = 233, 235, 235, 237
TEXT, MUTED, DIM, BLACK, WHITE = 253, 247, 241, 16, 231
ACCENT, BLUE, SUCCESS, ERROR, PURPLE = 220, 75, 115, 209, 177
PLAYER, OPPONENT = 220, 81
LADDER = 179
CLIFF, HOLE, WALL, GOAL, LANDING, LOOP = 52, 17, 244, 22, 24, 88

SERIES_COLORS = (75, 214, 115, 211, 227, 141, 253, 44, 167, 71)
BAND_COLORS = (24, 94, 29, 89, 100, 54, 240, 30, 88, 22)  # darker SERIES_COLORS
SERIES_MARKERS = "●▲■o▼+x=%&"
SEQUENTIAL_COLORMAP = (53, 54, 61, 25, 31, 30, 36, 72, 113, 149, 185)  # dark (low) to light (high)
DIVERGING_COLORMAP = (33, 26, 25, 24, 236, 94, 130, 166, 208)  # negative to positive
TRAIL_COLORS = (153, 110, 67, 60)  # newest to oldest
HIGHLIGHT_COLORS = (58, 94, 136, 178)
_LIGHT_BACKGROUNDS = {36, 72, 113, 149, 185, 208, 33, 178, 166, 136}


def sample_colormap(colormap: tuple[int, ...], fraction: float) -> int:
    """Return the color at `fraction`, which is clamped to [0, 1]. NaN gives the first color."""
    if math.isnan(fraction):
        return colormap[0]
    return colormap[int(min(max(fraction, 0.0), 0.999) * len(colormap))]


def get_contrast_color(background: int) -> int:
    """Return black or white, whichever is readable on `background`."""
    return BLACK if background in _LIGHT_BACKGROUNDS else WHITE
