"""Tests of the 16-color conversion, against the palettes of real terminals."""

from argparse import Namespace
from itertools import groupby, product

import pytest

from snaketd.cli.output import detect_display_options
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.ansi16 import to_ansi16, to_ansi16_background, to_ansi16_foreground
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.styles import render_row_segments

XTERM_PALETTE = """000000 cd0000 00cd00 cdcd00 0000ee cd00cd 00cdcd e5e5e5
           7f7f7f ff0000 00ff00 ffff00 5c5cff ff00ff 00ffff ffffff"""
VGA_PALETTE = """000000 aa0000 00aa00 aa5500 0000aa aa00aa 00aaaa aaaaaa
         555555 ff5555 55ff55 ffff55 5555ff ff55ff 55ffff ffffff"""


def compute_contrast_ratio(*colors):
    """Return the WCAG contrast ratio of two hexadecimal RGB colors."""

    def compute_luminance(color):
        channels = [channel / 255 for channel in bytes.fromhex(color)]
        r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b

    min_luminance, max_luminance = sorted(map(compute_luminance, colors))
    return (max_luminance + 0.05) / (min_luminance + 0.05)


def render_cell_style(char, foreground, background, display):
    canvas = Canvas(1, 1, display)
    canvas.draw_text(0, 0, char, foreground, background)
    return render_row_segments(canvas, 0)[0].style


def test_every_foreground_is_readable_on_every_background():
    pairs = {
        (to_ansi16_foreground(foreground, background), background)
        for foreground, background in product(range(256), range(16))
    }
    for colors in XTERM_PALETTE.split(), VGA_PALETTE.split():
        for foreground, background in pairs:
            contrast_ratio = compute_contrast_ratio(colors[foreground], colors[background])
            assert contrast_ratio >= 2, (foreground, background)


@pytest.mark.parametrize(
    "background_color_count, is_light_theme", list(product((8, 16), (False, True)))
)
def test_rendered_styles_use_only_supported_ansi_colors(background_color_count, is_light_theme):
    display = DisplayOptions(
        background_color_count=background_color_count, is_light_theme=is_light_theme
    )
    for color in range(16, 256):
        text_style, block_style = (
            render_cell_style(char, color | palette.BOLD, color, display) for char in "x▀"
        )
        assert text_style.bgcolor.number < background_color_count
        assert text_style.bgcolor.number != text_style.color.number < 16
        assert text_style.color.number >= 8 or not text_style.bold
        # A half block in one color must not become two stripes.
        assert is_light_theme or block_style.color == block_style.bgcolor


@pytest.mark.parametrize("background_color_count", [8, 16])
def test_cell_cursor_and_colormap_backgrounds_remain_distinct(background_color_count):
    cell_colors = (
        palette.CELL_BACKGROUND,
        palette.ALTERNATE_CELL_BACKGROUND,
        palette.ACCENT,
        palette.LANDING,
        palette.CLIFF,
    )
    cell_backgrounds = {
        to_ansi16_background(color, background_color_count) for color in cell_colors
    }
    assert len(cell_backgrounds) == len(cell_colors)
    for colormap in palette.SEQUENTIAL_COLORMAP, palette.DIVERGING_COLORMAP:
        backgrounds = [to_ansi16_background(color, background_color_count) for color in colormap]
        run_colors = [color for color, _ in groupby(backgrounds)]
        assert len(run_colors) == len(set(run_colors)) >= 5  # each color is one range of values


def test_series_and_text_colors_remain_distinct():
    background = to_ansi16(palette.BACKGROUND)
    text_colors = palette.TEXT, palette.MUTED, palette.DIM, palette.ACCENT
    for colors in palette.SERIES_COLORS, text_colors:
        assert len({to_ansi16_foreground(color, background) for color in colors}) == len(colors)


@pytest.mark.parametrize(
    "term, colorterm, background_color_count",
    [("xterm", "", 16), ("linux", "", 8), ("tmux-256color", "", 256), ("xterm", "truecolor", 256)],
)
def test_color_count_is_detected_from_environment(
    monkeypatch, term, colorterm, background_color_count
):
    monkeypatch.setenv("TERM", term)
    monkeypatch.setenv("COLORTERM", colorterm)
    display = detect_display_options(Namespace(ascii=False, light=False))
    assert display.background_color_count == background_color_count
