"""Views of a report: each chart above the results table, the policies, and the full text."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll

from snaketd.chart import Chart
from snaketd.experiments.presets import ReferenceCheck, build_check_table
from snaketd.experiments.report import Report
from snaketd.rendering.terminal.canvas import Canvas, Line
from snaketd.rendering.terminal.charts import get_series_marker
from snaketd.rendering.terminal.palette import ACCENT, DIM, ERROR, MUTED, SUCCESS, TEXT
from snaketd.rendering.terminal.policy_comparison import draw_policy_comparison
from snaketd.screens.widgets.canvas_widget import CanvasWidget
from snaketd.screens.widgets.chart_view import ChartView
from snaketd.screens.widgets.numeric_table import NumericTable
from snaketd.screens.widgets.text_views import TextView
from snaketd.solvers.optimal import solve_optimal

POLICIES_VIEW, TEXT_VIEW = "policies", "text"
ViewId = int | str  # `POLICIES_VIEW`, `TEXT_VIEW`, or the index of the main chart
MIN_WIDE_LAYOUT_WIDTH = 150  # columns needed for three charts and both tables
WAITING_MESSAGE = "The first runs are under way."


def get_view_ids(report: Report | None) -> list[ViewId]:
    """Return the views that `report` has, in display order."""
    if not report:
        return [TEXT_VIEW]
    return [*range(len(report.charts)), *[POLICIES_VIEW] * bool(report.policies), TEXT_VIEW]


class PoliciesView(CanvasWidget):
    """Each method's policy, with differences from the optimal policy marked."""

    _report: Report | None = None

    def set_report(self, report: Report | None) -> None:
        self.display = report is not None
        if report is not self._report:
            self._report = report
            self.redraw_canvas()

    def draw_canvas(self, canvas: Canvas) -> None:
        if report := self._report:
            optimal_mask = solve_optimal(report.world, report.world.gamma).best
            draw_policy_comparison(canvas, report.world, report.policies, optimal_mask)


class ReportView(VerticalScroll, can_focus=False):
    """A report's charts, reference table, results table and notes."""

    def __init__(self) -> None:
        super().__init__()
        self._chart_views = [ChartView() for _ in range(3)]
        self._side_charts = Vertical(*self._chart_views[1:], id="side-charts")
        self._chart_container = Horizontal(self._chart_views[0], self._side_charts, id="charts")
        self._reference_table = NumericTable()
        self._results_table = NumericTable()
        self._notes_view = TextView()

    def compose(self) -> ComposeResult:
        yield from (
            self._chart_container,
            self._reference_table,
            self._results_table,
            self._notes_view,
        )

    def set_report(
        self,
        report: Report | None,
        view: ViewId,
        comparisons: Sequence[ReferenceCheck],
        is_stale: bool,
    ) -> None:
        """Show `view` of `report`. If `is_stale`, dim the results, which will be replaced."""
        is_wide, is_text_view = self.app.size.width >= MIN_WIDE_LAYOUT_WIDTH, view == TEXT_VIEW
        charts = report.charts if report else []
        rotated_charts = [*charts[view:], *charts[:view]] if isinstance(view, int) else []
        self._show_charts(rotated_charts if is_wide else rotated_charts[:1])
        verdict_colors = [SUCCESS if comparison.agrees else ERROR for comparison in comparisons]
        _show_table(self._reference_table, build_check_table(list(comparisons)), verdict_colors)

        rows = report.table if report and (is_text_view or is_wide or not comparisons) else []
        row_colors = [
            DIM if is_stale else get_series_marker(index)[1] for index in range(len(rows) - 1)
        ]
        _show_table(self._results_table, rows, row_colors)
        lines: list[Line] = [] if report else [[(WAITING_MESSAGE, MUTED)]]
        if report and rows and report.notes:
            lines.append([(" ".join(report.notes), DIM if is_stale else TEXT)])
        if report and is_text_view:
            lines += [
                "",
                [(report.column_legend, MUTED)],
                "",
                [(report.command, DIM if is_stale else ACCENT)],
            ]
        self._notes_view.display = bool(lines)
        self._notes_view.set_lines(lines)

    def _show_charts(self, charts: Sequence[Chart]) -> None:
        self._chart_container.display, self._side_charts.display = bool(charts), len(charts) > 1
        for index, view in enumerate(self._chart_views):
            view.display = index < len(charts)
            view.set_chart(charts[index] if index < len(charts) else None)


def _show_table(
    table: NumericTable, rows: Sequence[Sequence[str]], row_colors: Sequence[int]
) -> None:
    """Fill `table` with the header and body `rows`, or hide it if `row_colors` is empty.

    `row_colors` has one foreground color for each row below the header.
    """
    table.display = bool(row_colors)
    if row_colors:
        colored_rows = zip(rows, [MUTED, *row_colors], strict=True)
        table.set_rows([[[(cell, foreground)] for cell in row] for row, foreground in colored_rows])
