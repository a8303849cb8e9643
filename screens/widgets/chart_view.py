"""A widget that shows a chart."""

from snaketd.chart import Chart
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.charts import draw_chart
from snaketd.screens.widgets.canvas_widget import CanvasWidget


class ChartView(CanvasWidget):
    """A `Chart`, drawn to fill the widget."""

    chart: Chart | None = None
    _has_legend = True

    def set_chart(self, chart: Chart | None, has_legend: bool = True) -> None:
        if (chart, has_legend) != (self.chart, self._has_legend):
            self.chart, self._has_legend = chart, has_legend
            self.redraw_canvas()

    def draw_canvas(self, canvas: Canvas) -> None:
        if self.chart:
            draw_chart(canvas, self.chart, self._has_legend)
