"""The view of a lesson's drill step."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from snaketd.course.drills.questions import Question
from snaketd.rendering.terminal.palette import BLUE, BOLD, TEXT
from snaketd.screens.drill.question_screen import (
    POST_TARGET_LINE_COUNT,
    draw_question,
    format_given_values,
)
from snaketd.screens.terminal.terminal_app import get_display_options
from snaketd.screens.widgets.text_views import TextView
from snaketd.screens.widgets.world_view import WorldView


class DrillView(Vertical):
    """A question's transition, map and given values, and the calculation so far."""

    DEFAULT_CSS = """
    DrillView {
        TextView { padding: 0 1; }
        Horizontal > WorldView { width: 2fr; }
        Horizontal > TextView { width: 1fr; min-width: 32; }
    }
    """

    def __init__(self) -> None:
        self._transition_view, self._calculation_view = TextView(), TextView()
        self._map_view, self._given_values_view = WorldView(), TextView()
        super().__init__()

    def compose(self) -> ComposeResult:
        yield self._transition_view
        yield Horizontal(self._map_view, self._given_values_view)
        yield self._calculation_view

    def set_question(self, question: Question, has_target: bool, is_done: bool) -> None:
        """Show `question` and the part of its calculation that the user has completed.

        That is the whole calculation if `is_done`, the target's lines if `has_target`, and
        otherwise nothing.
        """
        calculation_lines = (
            question.calculation_lines
            if is_done
            else question.calculation_lines[:-POST_TARGET_LINE_COUNT] * has_target
        )
        self._transition_view.set_lines([[(question.transition_text, TEXT | BOLD)]])
        self._map_view.set_world(
            question.world, partial(draw_question, question), question.updated_state
        )
        self._given_values_view.set_lines(
            format_given_values(question, get_display_options(self).apply_ascii_fallback)
        )
        self._calculation_view.set_lines([[(line, BLUE)] for line in calculation_lines])
