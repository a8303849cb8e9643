"""The Update panel's view for planners: the full Bellman backup of one state."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from snaketd.formatting import format_compact, format_number
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BLUE, BOLD, MUTED, TEXT
from snaketd.screens.watch.panels.base_panel import NO_ACTION_MESSAGE
from snaketd.screens.widgets.numeric_table import NumericTable
from snaketd.screens.widgets.text_views import TextView
from snaketd.training.inspection.bellman_backup import ActionBackup, StateBackup, SweepRecord
from snaketd.worlds.world import World

MIN_WIDE_TABLE_WIDTH = 64  # a narrower table omits the p(r+γV) column
MAX_TERM_COUNT = 6
WHEEL_SCROLL_ROW_COUNT = 3


class BackupView(Widget):
    """A view of one state's Bellman backup: its formula and result, above a table of outcomes."""

    def __init__(self) -> None:
        super().__init__()
        self._formula_view, self._outcome_table = TextView(), OutcomeTable()

    def compose(self) -> ComposeResult:
        yield self._formula_view
        yield self._outcome_table

    def set_backup(self, sweep: SweepRecord, state: int, unit: str) -> None:
        """Show how the planner computed the value of `state` in `sweep`.

        `unit` is the heading's word for `sweep`, such as "sweep" or "iteration".
        """
        planner, world = sweep.after, sweep.after.world
        heading = [
            (f"{unit.capitalize()} {planner.step_count:,} at ", TEXT | BOLD),
            (world.spec.format_state(state), ACCENT | BOLD),
            ("  Arrows choose the state.", MUTED),
        ]
        backup = sweep.compute_backup(state) if world.decision_state_mask[state] else None
        lines = (
            _format_backup_formula(backup, world.decimals + 1) if backup else [NO_ACTION_MESSAGE]
        )
        if backup and planner.uses_exact_evaluation:
            lines.append([("All states were solved together, so V(s') is the new value.", MUTED)])
        self._formula_view.set_lines([heading, *lines])
        self._outcome_table.set_backup(sweep, state, backup)

    def scroll_page(self, direction: int) -> None:
        self._outcome_table.scroll_rows(direction * max(1, self._outcome_table.size.height - 3))


class OutcomeTable(Container):
    """A scrollable table of a Bellman backup, with one row for each outcome of each action.

    Only the visible rows are formatted.
    """

    DEFAULT_CSS = "OutcomeTable { margin-top: 1; }"

    def __init__(self) -> None:
        self._table, self._scroll_hint = NumericTable(), TextView()
        super().__init__(self._table, self._scroll_hint)
        self._backup_arguments: tuple[SweepRecord, int, StateBackup | None] | None = None
        self._top_row: int | None = None  # None centers the policy's action, until the user scrolls

    def set_backup(self, sweep: SweepRecord, state: int, backup: StateBackup | None) -> None:
        if self._backup_arguments and self._backup_arguments[1] != state:
            self._top_row = None
        self._backup_arguments = sweep, state, backup
        self.scroll_rows(0)

    def scroll_rows(self, row_offset: int) -> None:
        """Scroll by `row_offset` rows, which may be 0, and rebuild the visible rows."""
        if not self._backup_arguments:
            return
        sweep, _, backup = self._backup_arguments
        world, gamma = sweep.after.world, sweep.after.gamma
        is_maximizing = backup is not None and backup.is_maximizing
        rows = [
            (action_backup, branch_index)
            for action_backup in (backup.actions if backup else [])
            for branch_index in range(len(action_backup.branches))
        ]
        height = max(3, self.size.height)
        visible_row_count = height - (1 if len(rows) < height else 2)
        top_row = self._top_row
        if top_row is None:
            weighted_rows = (
                row for row, (action_backup, _) in enumerate(rows) if action_backup.weight
            )
            top_row = next(weighted_rows, 0) - visible_row_count // 2
        top_row = max(0, min(max(0, top_row) + row_offset, len(rows) - visible_row_count))
        end_row = top_row + visible_row_count
        if row_offset:
            self._top_row = top_row

        header: list[Line] = ["action", "leads to", "p", "r", "V(s')", "p(r+γV)", "Q"]
        table = [[*header, "" if is_maximizing else "π"]]
        for row, (action_backup, branch_index) in enumerate(rows[top_row:end_row]):
            outcome_cells = _format_outcome_cells(world, gamma, action_backup, branch_index)
            name, q, weight = _format_action_cells(world, action_backup, is_maximizing)
            if branch_index and row:  # only an action's first visible row names it
                name = q = weight = ""
            foreground = ACCENT | BOLD if action_backup.weight else TEXT
            table.append([[(cell, foreground)] for cell in (name, *outcome_cells, q, weight)])
        if self.size.width < MIN_WIDE_TABLE_WIDTH:
            table = [[*row[:5], *row[6:]] for row in table]
        self._table.set_rows(table if rows else [])
        hint = f"Rows {top_row + 1}-{end_row} of {len(rows):,}; PgUp and PgDn scroll."
        self._scroll_hint.set_lines([[(hint, MUTED)]] if len(rows) > visible_row_count else [])

    def on_resize(self) -> None:
        self.scroll_rows(0)

    def on_mouse_scroll_down(self, _: events.MouseScrollDown) -> None:
        self.scroll_rows(WHEEL_SCROLL_ROW_COUNT)

    def on_mouse_scroll_up(self, _: events.MouseScrollUp) -> None:
        self.scroll_rows(-WHEEL_SCROLL_ROW_COUNT)


def _format_action_cells(
    world: World, action_backup: ActionBackup, is_maximizing: bool
) -> list[str]:
    """Return an action's table cells: its name, its Q, and its probability under the policy.

    With `is_maximizing`, the last cell is instead "max" for the selected action, and otherwise
    empty.
    """
    max_marker = "max" if action_backup.weight else ""
    return [
        world.action_names[action_backup.action],
        format_number(action_backup.q, world.decimals + 1),
        max_marker if is_maximizing else f"{action_backup.weight:.3g}",
    ]


def _format_outcome_cells(
    world: World, gamma: float, action_backup: ActionBackup, branch_index: int
) -> list[str]:
    """Return one outcome's next state, p, r, V(s') and p(r + γV(s'))."""
    probability, reward, next_state, next_value = action_backup.branches[branch_index]
    decimals = world.decimals + 1
    return [
        "terminal" if next_state is None else world.spec.format_state(next_state),
        f"{probability:.3g}",
        format_compact(reward),
        format_number(next_value, decimals),
        format_number(probability * (reward + gamma * next_value), decimals),
    ]


def _format_backup_formula(backup: StateBackup, decimals: int) -> list[Line]:
    """Return three lines: the Bellman equation, its substituted numbers, and the new value."""
    if backup.is_maximizing:
        formula = "max Q"
        q_values = [action.q for action in backup.actions]
        if len(q_values) > MAX_TERM_COUNT:
            q_values.sort(reverse=True)  # so that truncation keeps the maximum
        terms = [format_number(q, decimals) for q in q_values]
        substitution = f"max({', '.join(_truncate_terms(terms))})"
    else:
        formula = "Σ π Q"
        terms = [
            f"{action.weight:.3g} × {format_number(action.q, decimals)}"
            for action in backup.actions
            if action.weight
        ]
        substitution = " + ".join(_truncate_terms(terms))
    if backup.is_zero_reward_loop:
        substitution = "0 for a zero-reward loop, which beats these"
    result = [
        ("     = ", TEXT),
        (format_number(backup.new_value, decimals), ACCENT | BOLD),
        (f"  was {format_number(backup.old_value, decimals)}", MUTED),
    ]
    return [
        [(f"V(s) = {formula}, where Q = Σ p (r + γ V(s'))", BLUE)],
        f"     = {substitution}",
        result,
    ]


def _truncate_terms(terms: list[str]) -> list[str]:
    return terms if len(terms) <= MAX_TERM_COUNT else [*terms[: MAX_TERM_COUNT - 2], "…", terms[-1]]
