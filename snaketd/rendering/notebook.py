"""The notebook display of worlds and results: a figure above a short table.

Without matplotlib, a text rendering replaces the figure.
"""

import base64
from collections.abc import Callable, Sequence
from functools import singledispatch
from html import escape
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.experiments.report import Report
from snaketd.formatting import format_compact, format_count, format_number, sanitize_text
from snaketd.rendering.terminal.plain_text import (
    format_chart,
    format_policy_map,
    format_value_map,
    format_world_map,
)
from snaketd.solvers.optimal import Solution
from snaketd.training.run import Result
from snaketd.worlds.world import World
lazy from snaketd.rendering.notebook_plots import plot_subject, render_png

MAX_ROW_COUNT, MAX_NOTE_COUNT, MAX_ACTION_COUNT = 20, 6, 8
TOO_LARGE_MESSAGE = "Too large to show as text; with matplotlib installed it is drawn."


class ValueMap(NamedTuple):
    """State values and an optional policy to display, without a `Solution` or `Result`."""

    world: World
    title: str
    values: FloatArray
    policy_mask: BoolArray | None = None  # [state, action]


NotebookSubject = World | Solution | Result | Report | ValueMap


class NotebookView(NamedTuple):
    """The content of one object's notebook display."""

    title: str
    subject: NotebookSubject  # what the figure shows
    format_text_fallback: Callable[[], list[str]]  # replaces the figure without matplotlib
    table: Sequence[Sequence[str]] = ()  # the first row is the header
    notes: Sequence[str] = ()

    def plot(self, ax: Axes | None) -> Axes:
        return plot_subject(self.subject, ax)

    def to_mime_bundle(self) -> dict[str, str]:
        """Return the display data by MIME type: HTML and, with matplotlib, a base64 PNG."""
        details_html = format_table_html(self.table) + format_notes_html(self.notes)
        if not find_spec("matplotlib"):
            text = "\n\n".join(filter(None, self.format_text_fallback())) or TOO_LARGE_MESSAGE
            style = "line-height:1.15;white-space:pre;overflow-x:auto"
            html = f'{format_heading_html(self.title)}<pre style="{style}">{escape(text)}</pre>'
            return {"text/html": wrap_html(html + details_html)}
        png = base64.b64encode(render_png(self.subject)).decode()
        style, source = "max-width:min(100%,720px)", f"data:image/png;base64,{png}"
        figure_html = f'<img alt="{_escape_html(self.title)}" style="{style}" src="{source}">'
        return {"text/html": wrap_html(figure_html + details_html), "image/png": png}


def wrap_html(html: str) -> str:
    """Return `html` inside a div in which MathJax does not treat dollar signs as formulas."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _escape_html(text: str) -> str:
    return escape(sanitize_text(text))


def format_heading_html(text: str) -> str:
    return f"<p><b>{_escape_html(text)}</b></p>"


def format_table_html(table: Sequence[Sequence[str]]) -> str:
    """Return `table`, header row first, as HTML with at most `MAX_ROW_COUNT` body rows."""

    def format_row(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{_escape_html(cell)}</{tag}>" for cell in cells) + "</tr>"

    if not table:
        return ""
    header, *body = table
    rows = "".join(format_row(cells, "td") for cells in body[:MAX_ROW_COUNT])
    html = f"<table><thead>{format_row(header, 'th')}</thead><tbody>{rows}</tbody></table>"
    if (omitted_count := len(body) - MAX_ROW_COUNT) > 0:
        html += format_notes_html([f"And {format_count(omitted_count, 'more row')}."])
    return html


def format_notes_html(notes: Sequence[str]) -> str:
    """Return the nonempty `notes` as at most `MAX_NOTE_COUNT` HTML paragraphs."""
    visible_notes = [*filter(None, notes)]
    if len(visible_notes) > MAX_NOTE_COUNT:
        omitted_count = len(visible_notes) - MAX_NOTE_COUNT + 1
        visible_notes[-omitted_count:] = [f"And {format_count(omitted_count, 'more note')}."]
    return "".join(f"<p>{_escape_html(note)}</p>" for note in visible_notes)


def _build_summary_table(summary_fields: dict[str, str | None]) -> list[list[str]]:
    """Return a header row and one row of values, omitting the fields that are None."""
    present_fields = {name: text for name, text in summary_fields.items() if text is not None}
    return [list(present_fields), list(present_fields.values())]


def _format_metric(world: World, value: float | None) -> str | None:
    return None if value is None else format_number(value, world.decimals + 1)


def create_policy_mask(world: World, policy: IntArray | None) -> BoolArray | None:
    """Return the [state, action] mask of `policy` (one action per state), or None for None."""
    return None if policy is None else np.asarray(policy[:, None] == np.arange(world.n_actions))


def _format_maps(world: World, values: FloatArray, policy_mask: BoolArray | None) -> list[str]:
    """Return text maps of `values` and `policy_mask`."""
    return [
        format_value_map(world, values),
        "" if policy_mask is None else format_policy_map(world, policy_mask),
    ]


@singledispatch
def create_notebook_view(subject: object) -> NotebookView:
    """Return the notebook display of a world, solution, result, report or value map.

    Raise `TypeError` for a `subject` of any other type.
    """
    raise TypeError(f"{type(subject).__name__} has no notebook view")


@create_notebook_view.register
def _create_world_view(world: World) -> NotebookView:
    names = world.action_names
    actions = ", ".join(names) if len(names) <= MAX_ACTION_COUNT else format_count(len(names))
    summary_fields: dict[str, str | None] = {
        "world": world.name,
        "states": format_count(world.n_states),
        "actions": actions,
        "γ": format_compact(world.gamma),
    }
    return NotebookView(
        world.name,
        world,
        lambda: [format_world_map(world)],
        _build_summary_table(summary_fields),
        [world.description],
    )


@create_notebook_view.register
def _create_solution_view(solution: Solution) -> NotebookView:
    world, fixed_policy = solution.world, solution.probabilities
    summary_fields = {
        "start_value": _format_metric(world, solution.start_value),
        "γ": format_compact(solution.gamma),
        "sweeps": None if solution.sweeps is None else format_count(solution.sweeps),
    }
    description = (
        "optimal values and policy" if fixed_policy is None else "values of the given policy"
    )
    policy_mask = solution.best if fixed_policy is None else fixed_policy > 0
    return NotebookView(
        f"{world.name}: {description}",
        solution,
        lambda: _format_maps(world, solution.values, policy_mask),
        _build_summary_table(summary_fields),
    )


@create_notebook_view.register
def _create_result_view(result: Result) -> NotebookView:
    world, settings = result.world, result.settings
    summary_fields: dict[str, str | None]
    if result.sweeps is None:
        summary_fields = {
            "episodes": format_count(result.episodes),
            "steps": format_count(result.steps),
        }
    else:
        summary_fields = {f"{settings.method.progress_unit}s": format_count(result.sweeps)}
    if result.greedy_value is None:
        metrics = {
            "start_estimate": result.start_estimate,
            "exact_value": result.true_values.start_value,
        }
    else:
        metrics = {"greedy_value": result.greedy_value, "optimal_value": result.optimal_value}
    metrics["rms_error"] = result.rms_error
    summary_fields |= {name: _format_metric(world, value) for name, value in metrics.items()}
    return NotebookView(
        f"{settings.method.title} on {world.name}:  {settings.format_summary()}",
        result,
        lambda: _format_maps(world, result.values, create_policy_mask(world, result.policy)),
        _build_summary_table(summary_fields),
        [str(result.shortfall or "")],
    )


@create_notebook_view.register
def _create_report_view(report: Report) -> NotebookView:
    def format_charts() -> list[str]:
        return [format_chart(chart) for chart in report.charts]

    return NotebookView(report.title, report, format_charts, report.table, report.notes)


@create_notebook_view.register
def _create_value_map_view(value_map: ValueMap) -> NotebookView:
    return NotebookView(
        value_map.title,
        value_map,
        lambda: _format_maps(value_map.world, value_map.values, value_map.policy_mask),
    )
