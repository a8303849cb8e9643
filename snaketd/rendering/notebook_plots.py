"""The matplotlib figures of notebook displays, in a separate module so that it loads lazily.

Only `plot_subject` uses pyplot, so a notebook never shows a displayed figure twice.
"""

import io

from matplotlib.axes import Axes
lazy from matplotlib import pyplot

from snaketd.errors import InputError, quote_value
from snaketd.experiments.report import Report
from snaketd.rendering.figures.charts import create_chart_figure, draw_chart
from snaketd.rendering.figures.fonts import replace_missing_glyphs_in_artist, warn_missing_glyphs
from snaketd.rendering.figures.layout import SlideLayout, draw_slide
from snaketd.rendering.figures.run_slides import create_result_slide
from snaketd.rendering.figures.slide import MapData, Slide
from snaketd.rendering.figures.world_slides import create_solution_slide, create_world_slide
from snaketd.rendering.notebook import NotebookSubject, ValueMap
from snaketd.solvers.optimal import Solution
from snaketd.training.run import Result
from snaketd.worlds.world import World

MAX_WIDTH_INCHES, TITLE_HEIGHT_INCHES, POINTS_PER_INCH = 9, 0.4, 110


def plot_subject(subject: NotebookSubject, ax: Axes | None) -> Axes:
    """Draw `subject` on `ax`, or on a new pyplot figure if `ax` is None. Return the Axes.

    For a report, only the first chart is drawn. Raise `InputError` if `ax` is not an Axes or None.
    """
    if not (ax is None or isinstance(ax, Axes)):
        raise InputError(f"ax must be one matplotlib Axes, not {quote_value(ax)}")
    if isinstance(subject, Report):
        ax = _create_axes(8, 4.5) if ax is None else ax
        draw_chart(ax, subject.charts[0], subject.title)
        warn_missing_glyphs(replace_missing_glyphs_in_artist(ax))
        return ax
    slide = _create_slide(subject)
    if ax is None:
        layout = SlideLayout(slide._replace(title="", caption=""))
        points_per_inch = max(POINTS_PER_INCH, layout.width / MAX_WIDTH_INCHES)
        ax = _create_axes(
            max(5, layout.width / points_per_inch),
            layout.height / points_per_inch + TITLE_HEIGHT_INCHES,
        )
    return draw_slide(ax, slide)


def _create_axes(width: float, height: float) -> Axes:
    """Return the Axes of a new pyplot figure. `width` and `height` are in inches."""
    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def render_png(subject: NotebookSubject) -> bytes:
    buffer = io.BytesIO()
    if isinstance(subject, Report):
        report_figure = create_chart_figure([subject])
        warn_missing_glyphs(replace_missing_glyphs_in_artist(report_figure))
        report_figure.savefig(buffer, format="png", dpi=150)
        return buffer.getvalue()
    figure = draw_slide(None, _create_slide(subject)).figure
    figure.canvas.print_figure(buffer, format="png", dpi=figure.dpi, bbox_inches=None)
    return buffer.getvalue()


def _create_slide(subject: World | Solution | Result | ValueMap) -> Slide:
    match subject:
        case World():
            return create_world_slide(subject)
        case Solution():
            return create_solution_slide(subject)
        case Result():
            return create_result_slide(subject)
        case ValueMap(world, title, values, policy_mask):
            return Slide(title, "", [MapData(world, "", values, policy_mask)])
