"""The Update panel, which shows the arithmetic of the latest value update."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from snaketd.algorithms.registry import get_method_help
from snaketd.formatting import format_number
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import MUTED
from snaketd.screens.watch.panels.backup_view import BackupView
from snaketd.screens.watch.panels.base_panel import Panel, PanelState
from snaketd.screens.widgets.calculation_view import CalculationView
from snaketd.screens.widgets.numeric_table import NumericTable
from snaketd.screens.widgets.text_views import TextView
from snaketd.training.inspection.explanation import UpdateExplanation, format_table_entry_name
from snaketd.training.inspection.snapshot import Snapshot

MAX_ONE_COLUMN_WIDTH = 74  # in a wider panel, the two tables are side by side
MAX_CHANGE_COUNT = 200


class UpdatePanel(Panel):
    """The latest update in full: its arithmetic, its target's terms and the changed values.

    For a planner, the panel shows a `BackupView` instead.
    """

    CAPTION = "Update"
    DEFAULT_CSS = """
    UpdatePanel {
        padding: 0 1;

        BackupView { height: 1fr; }
        CalculationView { margin: 1 0; }
        TruncatedTable { width: 1fr; height: 1fr; }
        .side-by-side { layout: horizontal; }
        .side-by-side > .terms { margin-right: 3; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._formula_view, self._calculation_view = TextView(), CalculationView()
        self._term_table, self._change_table = TruncatedTable(), TruncatedTable()
        self._table_container = Container(
            self._term_table.add_class("terms", update=False), self._change_table
        )
        self._table_container.add_class("side-by-side", update=False)
        self._backup_view = BackupView()
        self._backup_view.display = False

    def compose(self) -> ComposeResult:
        yield self._formula_view
        yield self._calculation_view
        yield self._table_container
        yield self._backup_view

    def scroll_page(self, direction: int) -> None:
        self._backup_view.scroll_page(direction)

    def on_resize(self) -> None:
        self._table_container.set_class(
            self.outer_size.width > MAX_ONE_COLUMN_WIDTH, "side-by-side"
        )

    def update_content(self, panel_state: PanelState) -> None:
        snapshot = panel_state.snapshot
        self._backup_view.display = snapshot.sweep_record is not None
        for widget in (self._formula_view, self._calculation_view, self._table_container):
            widget.display = snapshot.sweep_record is None
        if snapshot.sweep_record:
            self._backup_view.set_backup(
                snapshot.sweep_record, panel_state.cursor_state, snapshot.unit
            )
            return
        explanation = snapshot.explanation or UpdateExplanation("Press . to take a step.")
        self._formula_view.set_lines([[(get_method_help(snapshot.settings.method).rule, MUTED)]])
        self._calculation_view.set_explanation(explanation)
        term_rows = _format_term_rows(explanation, snapshot.world.decimals)
        term_header: list[Line] = ["The target", "value", "weight", "term"]
        self._term_table.set_rows(term_header, term_rows, len(term_rows))
        change_rows = _format_change_rows(explanation, snapshot)
        change_header: list[Line] = ["Updated", "from", "weight", "to"]
        self._change_table.set_rows(change_header, change_rows, len(explanation.changes))


class TruncatedTable(Widget):
    """A table that replaces overflowing rows with their count, but keeps the last row."""

    def __init__(self) -> None:
        super().__init__()
        self._table = NumericTable()
        self._full_table: tuple[list[Line], list[list[Line]], int] = [], [], 0

    def compose(self) -> ComposeResult:
        yield self._table

    def set_rows(self, header: list[Line], rows: list[list[Line]], row_count: int) -> None:
        """Show `rows`. `row_count` also counts any rows that the caller has omitted."""
        self._full_table = header, rows, row_count
        height = max(3, min(self.outer_size.height, MAX_CHANGE_COUNT))
        if len(rows) >= height:
            ellipsis_row: list[Line] = [f"… {row_count - height + 2} more", "", "", ""]
            rows = [*rows[: height - 3], ellipsis_row, rows[-1]]
        self._table.set_rows([header, *rows] if rows else [])

    def on_resize(self) -> None:
        self.set_rows(*self._full_table)


def _format_term_rows(explanation: UpdateExplanation, decimals: int) -> list[list[Line]]:
    """Return a row for each term of the target: name, value, weight and their product."""
    return [
        [
            name,
            format_number(value, decimals),
            f"{weight:.3g}",
            format_number(weight * value, decimals),
        ]
        for name, value, weight in explanation.target_terms
    ]


def _format_change_rows(explanation: UpdateExplanation, snapshot: Snapshot) -> list[list[Line]]:
    """Return rows of name, old value, weight and new value, by decreasing absolute weight.

    Only the first `MAX_CHANGE_COUNT` updated table entries and the last one are formatted.
    """
    world, decimals = snapshot.world, snapshot.world.decimals
    changes = sorted(explanation.changes, key=lambda change: -abs(change.weight))
    del changes[MAX_CHANGE_COUNT:-1]
    return [
        [
            format_table_entry_name(world, snapshot.settings, change.state, change.action),
            format_number(change.old_value, decimals),
            f"{change.weight:.3g}",
            format_number(change.new_value, decimals),
        ]
        for change in changes
    ]
