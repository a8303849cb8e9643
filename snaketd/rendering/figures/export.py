"""Export of slides and charts to image files.

Matplotlib is slow to import, so a path is validated without loading it.
"""

import importlib.util
import io
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure
lazy from matplotlib.text import Text

from snaketd.errors import MISSING_MATPLOTLIB_MESSAGE, InputError, quote_value
from snaketd.files import check_writable, write_atomically
from snaketd.rendering.figures.slide import GIF_SUFFIX, Slide, is_gif
lazy from snaketd.experiments.report import Report
lazy from snaketd.rendering.figures.charts import create_chart_figure
lazy from snaketd.rendering.figures.fonts import (
    format_missing_glyph_warning,
    suppress_font_warnings,
)
lazy from snaketd.rendering.figures.gif import render_gif
lazy from snaketd.rendering.figures.layout import SlideLayout
lazy from snaketd.rendering.figures.text import get_drawn_text

IMAGE_SUFFIXES = (".svg", ".png", ".pdf")
IMAGE_DPI, GIF_DPI = 144, 80  # a full-size slide is 1920x1080 in a PNG

# Keep SVG text as text, and override a matplotlibrc that crops figures or makes them transparent.
SAVE_RC_PARAMS: Any = {"svg.fonttype": "none", "savefig.bbox": None, "savefig.transparent": False}

_matplotlib_lock = threading.Lock()  # matplotlib's settings are shared by all threads


def validate_image_path(path: Path, allow_gif: bool = False) -> None:
    """Raise `InputError` for a wrong suffix, an unwritable `path`, or missing matplotlib.

    Call this before a long computation, so that its result is not lost.
    """
    suffixes = (*IMAGE_SUFFIXES, GIF_SUFFIX) if allow_gif else IMAGE_SUFFIXES
    if path.suffix.lower() not in suffixes:
        raise InputError(
            f"the plot file {quote_value(path.name)} must end in one of {', '.join(suffixes)}"
        )
    if importlib.util.find_spec("matplotlib") is None:
        raise InputError(MISSING_MATPLOTLIB_MESSAGE)
    check_writable(path)


def save_slides(path: Path, slides: Sequence[Slide]) -> str:
    """Save all `slides` if `path` is a GIF, and otherwise the last one.

    Return a warning if some character has no font, or else "".
    """
    with _matplotlib_lock:
        layout = SlideLayout(*slides) if is_gif(path) else SlideLayout(slides[-1])
        axes = layout.create_axes(GIF_DPI)
        layout.draw(axes)
        if is_gif(path):
            write_atomically(path, render_gif(layout, axes, slides))
        else:
            _save_figure(path, cast("Figure", axes.figure))
        return format_missing_glyph_warning([get_drawn_text(axes)])


def save_charts(path: Path, reports: Sequence[Report]) -> str:
    """Save the charts of `reports`. Return a warning if a character has no font, or else ""."""
    with _matplotlib_lock:
        figure = create_chart_figure(reports)
        _save_figure(path, figure)
        return format_missing_glyph_warning(text.get_text() for text in figure.findobj(Text))


def _save_figure(path: Path, figure: Figure) -> None:
    buffer = io.BytesIO()
    with rc_context(SAVE_RC_PARAMS), suppress_font_warnings():
        figure.savefig(buffer, format=path.suffix.lower()[1:], dpi=IMAGE_DPI)
    write_atomically(path, buffer.getvalue())
