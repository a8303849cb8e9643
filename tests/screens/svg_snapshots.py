"""Screen snapshots as SVG files, which a browser shows in color and a diff compares row by row."""

import re
from html import escape

from rich.cells import cell_len
from rich.style import Style
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

CELL_WIDTH, CELL_HEIGHT = 9, 18  # pixels
# Timings and dates differ from run to run.
VARIABLE_TEXT_PATTERN = re.compile(r"[\d.]+ m?s\b|\d\d \w{3} \d\d:\d\d")


class SvgSnapshotExtension(SingleFileSnapshotExtension):
    """A syrupy extension that stores each snapshot in its own SVG file."""

    file_extension = "svg"
    _write_mode = WriteMode.TEXT


def render_svg(strips):
    """Render `strips` as SVG, one line per screen row, with durations and dates masked."""
    width, height = strips[0].cell_length * CELL_WIDTH, len(strips) * CELL_HEIGHT
    svg_header = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="DejaVu Sans Mono,monospace" font-size="15" xml:space="preserve">'
    )
    rows = [_render_row(strip.simplify(), y * CELL_HEIGHT) for y, strip in enumerate(strips)]
    return "\n".join([svg_header, *rows, "</svg>\n"])


def _render_row(strip, top):
    background_ranges, text_elements, x = {}, [], 0
    for text, style, _ in strip:
        style, width = style or Style(), cell_len(text) * CELL_WIDTH
        foreground, background = _to_hex(style.color, "#dadada"), _to_hex(style.bgcolor, "#121212")
        foreground, background = (
            (background, foreground) if style.reverse else (foreground, background)
        )
        ranges = background_ranges.setdefault(background, [])
        if ranges and ranges[-1][1] == x:
            ranges[-1][1] += width
        else:
            ranges.append([x, x + width])
        if text.strip():
            emphasis = ' font-weight="bold"' * bool(style.bold) + ' opacity=".6"' * bool(style.dim)
            text = escape(
                VARIABLE_TEXT_PATTERN.sub(lambda match: "#" * len(match[0]), text), quote=False
            )
            text_elements.append(f'<tspan x="{x}" fill="{foreground}"{emphasis}>{text}</tspan>')
        x += width
    paths = "".join(
        f'<path stroke="{background}" d="{"".join(f"M{start} 9H{end}" for start, end in ranges)}"/>'
        for background, ranges in background_ranges.items()
    )
    text = f'<text y="14">{"".join(text_elements)}</text>'
    return f'<g transform="translate(0 {top})" stroke-width="{CELL_HEIGHT}">{paths}{text}</g>'


def _to_hex(color, default):
    return default if color is None or color.is_default else color.get_truecolor().hex
