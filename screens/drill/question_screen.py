"""The screen that asks the user to compute one update: its target, then the new value."""

from collections.abc import Callable
from functools import partial

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical

from snaketd.algorithms.registry import find_method, get_method_help
from snaketd.course.drills.answers import AnswerResult, ExpectedAnswer
from snaketd.course.drills.calculation import format_decimal
from snaketd.course.drills.problems import create_default_world
from snaketd.course.drills.questions import Question
from snaketd.errors import InputError
from snaketd.rendering.terminal.base_layer import draw_base_layer, draw_token
from snaketd.rendering.terminal.canvas import Canvas, Line
from snaketd.rendering.terminal.overlays import draw_update_highlights
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BLUE,
    BOLD,
    ERROR,
    MUTED,
    OPPONENT,
    SUCCESS,
    TEXT,
)
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.bindings import bind_key
from snaketd.screens.dialogs.method_help import format_method_help
from snaketd.screens.widgets.input_fields import TextField
from snaketd.screens.widgets.text_views import TextView, format_key_values
from snaketd.screens.widgets.world_view import WorldView

BOX_HEIGHT, BOX_PADDING_WIDTH = 3, 4
MAX_DIAGRAM_WIDTH = 50
POST_TARGET_LINE_COUNT = 2  # the last lines of a calculation: the TD error and the new value
TARGET_PROMPT = "First find the target: the new estimate that this transition gives."
SUBMIT_BINDING = bind_key("enter", "submit_answer", "Check", "Check your answer; then go on")
NAVIGATION_BINDINGS = [
    bind_key("escape", "go_back", "Back", "Go back", "esc"),
    bind_key("f1", "show_help", "Help", "Show this screen's help"),
    bind_key("ctrl+c", "app.quit", "Quit", "Quit"),
]


def draw_transition_diagram(question: Question, canvas: Canvas) -> None:
    """Draw the question's transition as two boxes and an arrow labeled with the reward."""
    state_label, reward_text, _ = question.transition_text.split(" → ")
    next_state_label = question.world.spec.format_state(question.last_next_state)
    width = min(canvas.width - 2, MAX_DIAGRAM_WIDTH)
    x, y = (canvas.width - width) // 2, max(0, (canvas.height - BOX_HEIGHT - 1) // 2)
    state_box_width = len(state_label) + BOX_PADDING_WIDTH
    next_state_box_width = len(next_state_label) + BOX_PADDING_WIDTH
    gap = width - state_box_width - next_state_box_width
    _draw_box(canvas.get_region(x, y, state_box_width, BOX_HEIGHT + 1), state_label, "from", ACCENT)
    arrow_canvas = canvas.get_region(x + state_box_width, y, gap, BOX_HEIGHT)
    arrow_canvas.draw_text_centered(0, reward_text, TEXT | BOLD)
    arrow_canvas.draw_text_centered(1, "─" * (gap - 3) + "▶", MUTED)
    next_state_box = canvas.get_region(
        x + state_box_width + gap, y, next_state_box_width, BOX_HEIGHT + 1
    )
    _draw_box(next_state_box, next_state_label, "to", OPPONENT)


def _draw_box(canvas: Canvas, name: str, caption: str, foreground: int) -> None:
    edge = "─" * (canvas.width - 2)
    for y, row in enumerate((f"╭{edge}╮", f"│ {name} │", f"╰{edge}╯")):
        canvas.draw_text(0, y, row, foreground | BOLD)
    canvas.draw_text_centered(BOX_HEIGHT, caption, MUTED)


class QuestionScreen(BaseScreen):
    """A screen that asks for one update's target, then its new value, and grades both.

    It fills the terminal, so that the screen below cannot reveal the answers. Subclasses override
    `finish_question` and `update_score` to ask a series of questions.
    """

    NAME = "Be the agent"
    BINDINGS = [SUBMIT_BINDING, *NAVIGATION_BINDINGS]
    CONTINUE_LABEL = "Back to the run"

    def __init__(self, question: Question) -> None:
        super().__init__()
        self.question = question
        self.answer_results: list[AnswerResult] = []
        self._error_message = ""
        self._transition_view = TextView(id="transition")
        self._world_view = WorldView()
        self._given_values_view = TextView(id="given-values")
        self._feedback_view, self._prompt_view = TextView(id="feedback"), TextView(id="prompt")
        self._answer_field, self._hint_view = TextField(), TextView(id="hint")
        self._input_row = Horizontal(self._prompt_view, self._answer_field, id="input-row")

    def compose_body(self) -> ComposeResult:
        yield self._transition_view
        yield Horizontal(self._world_view, self._given_values_view, id="problem")
        yield Vertical(self._feedback_view, self._input_row, self._hint_view, id="answers")

    def on_mount(self) -> None:
        self.set_focus(self._answer_field, scroll_visible=False)

    def set_question(self, question: Question) -> None:
        self.question, self.answer_results, self._error_message = question, [], ""
        self._answer_field.clear()

    @property
    def expected_answer(self) -> ExpectedAnswer | None:
        """The quantity to enter next, or None when both have been answered."""
        return (self.question.target, self.question.new_value, None)[len(self.answer_results)]

    def format_heading(self) -> tuple[str, str]:
        return find_method(self.question.method).title, ""

    def get_binding_label(self, binding: Binding) -> str:
        is_finished = binding.action == "submit_answer" and not self.expected_answer
        return self.CONTINUE_LABEL if is_finished else binding.description

    def format_extra_help(self) -> list[Line]:
        return format_method_help(find_method(self.question.method))

    def update_widgets(self) -> None:
        question = self.question
        expected_answer = self.expected_answer
        apply_ascii_fallback = self.snake_app.display_options.apply_ascii_fallback
        formula = get_method_help(find_method(question.method)).rule
        self._transition_view.set_lines(
            [[(question.transition_text, TEXT | BOLD)], [(formula, BLUE)]]
        )
        self._world_view.set_world(
            question.world, partial(draw_question, question), question.updated_state
        )
        self._given_values_view.set_lines(format_given_values(question, apply_ascii_fallback))
        self._feedback_view.set_lines(self._format_feedback())
        # Hiding the field would remove its focus and drop buffered keys.
        self._input_row.styles.height = 1 if expected_answer else 0
        if expected_answer:
            name_width = cell_len(apply_ascii_fallback(expected_answer.name))
            self._prompt_view.styles.width = name_width + len(" = ")
            self._prompt_view.set_lines([[(f"{expected_answer.name} =", ACCENT | BOLD)]])
        if self._error_message:
            self._hint_view.set_lines([[(self._error_message, ERROR)]])
        else:
            self._hint_view.set_lines([[(self._format_input_hint(), MUTED)]])

    def _format_feedback(self) -> list[Line]:
        """Format the result and calculation of each answer so far, then the next prompt."""
        calculation_lines = self.question.calculation_lines
        parts = (
            calculation_lines[:-POST_TARGET_LINE_COUNT],
            calculation_lines[-POST_TARGET_LINE_COUNT:],
        )
        lines: list[Line] = []
        for answer_result, part in zip(self.answer_results, parts, strict=False):
            lines += [_format_answer_result(answer_result), *(f"  {line}" for line in part)]
        prompts = TARGET_PROMPT, _format_update_prompt(self.question)
        return [*lines, *prompts[len(self.answer_results) :][:1]]

    def _format_input_hint(self) -> str:
        if not self.expected_answer:
            return f"Press enter: {self.CONTINUE_LABEL.lower()}."
        return (
            f"Type it to {self.question.decimals} decimals, or as a fraction: -1.25, -1,25 or -5/4."
        )

    def action_submit_answer(self) -> None:
        self._error_message = ""
        if not (expected_answer := self.expected_answer):
            self.finish_question()
            return
        try:
            self.answer_results.append(expected_answer.grade_answer(self._answer_field.value))
        except InputError as error:
            self._error_message = f"Sorry: {error}"
            self._answer_field.select_all()
        else:
            self._answer_field.clear()
            self.update_score()

    def update_score(self) -> None:
        """React to the newest entry of `answer_results`. Does nothing unless overridden."""

    def finish_question(self) -> None:
        self.action_go_back()

    def action_go_back(self) -> None:
        self.dismiss()


def format_given_values(
    question: Question, apply_ascii_fallback: Callable[[str], str]
) -> list[Line]:
    """Format the hyperparameters and table values needed to answer `question`.

    The hyperparameters share one row, which leaves space for a state with many actions.
    """
    parameter_spans, values = [("Given", ACCENT | BOLD)], []
    for name, value in question.given_values:
        if len(name) == 1:
            parameter_spans += [(f"  {name} ", MUTED), (value, TEXT)]
        else:
            values.append((apply_ascii_fallback(name), value))
    return [parameter_spans, *format_key_values(*values)]


def _format_update_prompt(question: Question) -> str:
    """Format the prompt that asks for the updated table value.

    A question with an eligibility trace has its own wording, because the updated state need not be
    the one whose TD error is computed.
    """
    names = [name for name, _ in question.given_values]
    has_trace = any(name.startswith("trace") for name in names)
    if has_trace:
        return f"Now find the latest step's δ, and add α × δ × z to {names[0]}."
    return f"Now add α × δ to {names[0]}. The TD error δ is the target minus {names[0]}."


def _format_answer_result(answer_result: AnswerResult) -> Line:
    if answer_result.is_correct:
        return [("Right.", SUCCESS | BOLD)]
    line = [(f"Not {format_decimal(answer_result.value, 6)}. ", ERROR | BOLD)]
    if common_mistake := answer_result.mistake:
        return [*line, (f"Mistake: {common_mistake.name}. ", ERROR), (common_mistake.advice, TEXT)]
    return [*line, ("Here is the calculation.", TEXT)]


def draw_question(question: Question, world_map: WorldMap) -> None:
    """Draw the map, with the updated state highlighted and a token on the final state.

    The default drill world gets a two-box diagram instead, because its many edges would hide the
    transition.
    """
    if question.world is create_default_world():
        draw_transition_diagram(question, world_map.canvas)
        return
    draw_base_layer(world_map)
    draw_update_highlights(world_map, {question.updated_state: 1.0})
    draw_token(world_map, world_map.get_cell_center(question.last_next_state), "BOT", OPPONENT)
