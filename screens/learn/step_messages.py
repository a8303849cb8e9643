"""The lines around a lesson step's text: progress, controls, feedback and key prompt."""

from snaketd.algorithms.registry import OPTIONS
from snaketd.course.lessons.session import LessonSession
from snaketd.rendering.terminal.canvas import Line, Span
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BLUE,
    BOLD,
    DIM,
    ERROR,
    MUTED,
    REVERSE,
    SUCCESS,
    TEXT,
)
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.play.action_list import get_choice_numbers

KEY_STYLE = ACCENT | BOLD


def format_progress_dots(done_count: int, total_count: int) -> list[Span]:
    return [("●" * done_count, SUCCESS), ("·" * (total_count - done_count), MUTED)]


def format_progress_line(session: LessonSession) -> Line:
    """Format the step number, the progress dots and the challenge badge."""
    step_count, step = len(session.lesson.steps), session.step
    spans = [
        (f"Step {session.step_index + 1} of {step_count}  ", MUTED),
        *format_progress_dots(session.step_index + 1, step_count),
    ]
    if step.challenge and session.is_correct:
        return [*spans, ("  ", DIM), (" ★ ★ ★  Challenge met!  ★ ★ ★ ", KEY_STYLE | REVERSE)]
    return [*spans, ("  ★ Challenge" * step.challenge, KEY_STYLE)]


def format_feedback_line(session: LessonSession) -> Line:
    styles = {True: ("✓ ", SUCCESS), False: ("✗ ", ERROR), None: ("", BLUE)}
    marker, foreground = styles[session.is_correct]
    return [(marker + session.feedback, foreground | BOLD)]


def format_control_lines(session: LessonSession, selected_index: int, width: int) -> list[Line]:
    """Format the step's parameter selector or multiple-choice answers, or return [] if neither.

    The answers share one row if they fit in `width` columns.
    """
    if parameter := session.step.dial:
        current_value = session.step_state.parameters[parameter.name]
        values = list(parameter.values)
        return [_format_parameter_line(parameter.name, values, current_value, width)]
    if not (session.accepts_input and session.choices):
        return []
    rows = [
        [
            (f" {index + 1} ", KEY_STYLE | REVERSE * (index == selected_index)),
            (f" {text}  ", TEXT | BOLD),
        ]
        for index, text in enumerate(session.choices)
    ]
    single_row = [span for row in rows for span in row]
    return [single_row] if sum(len(text) for text, _ in single_row) <= width else [*rows]


def _format_parameter_line(
    name: str, values: list[float], current_value: float, width: int
) -> Line:
    """Format a selector for `values`. Unselected values become dots if `width` is too small."""
    label = [(f"{OPTIONS[name].symbol if name in OPTIONS else name}  ", KEY_STYLE), ("◂ ", MUTED)]
    for unselected_format in ("{:g}", "·"):
        value_spans = [
            (f"[{value:g}]", KEY_STYLE | REVERSE)
            if value == current_value
            else (f" {unselected_format.format(value)} ", TEXT)
            for value in values
        ]
        line = [*label, *value_spans, (" ▸", MUTED)]
        if sum(len(text) for text, _ in line) <= width:
            break
    return line


def format_prompt_line(session: LessonSession, is_running: bool) -> Line:
    """Format the prompt for the next input, with key names highlighted."""
    parts = _format_prompt_text(session, is_running).split("*")
    return [
        ("▸ ", KEY_STYLE),
        *((text, KEY_STYLE if index % 2 else TEXT) for index, text in enumerate(parts)),
    ]


def _format_digit_range(choice_count: int) -> str:
    return f"*1* {'or' if choice_count == 2 else 'to'} *{choice_count}*"


def _format_prompt_text(session: LessonSession, is_running: bool) -> str:
    """Return the prompt's text, with key names between asterisks."""
    step, is_last = session.step, session.step_index + 1 == len(session.lesson.steps)
    continue_text = "*enter* to finish the lesson" if is_last else "*enter* to go on"
    if not session.accepts_input:
        return f"Press {continue_text}."
    if step.do == "dial":
        if step.challenge:
            return "Set the parameter with *← →*, then press *enter* to check."
        return (
            f"Set the parameter with *← →*{f', or press {continue_text}' * session.is_step_done}."
        )
    if step.do == "play":
        if not (renderer := get_renderer(session.step_state.world)).has_action_selection:
            return "Walk with the *arrow keys*."
        if get_choice_numbers(renderer, session.step_state.current_state):
            return "Type an action's number, then press *enter*."
        choices = renderer.get_action_choices(session.step_state.current_state)
        if len(choices) == 1:
            return "Press *space* to move."
        return f"Pick an action with {_format_digit_range(len(choices))}."
    if step.do == "step":
        remaining_count = step.times - session.records[session.step_index].progress_count
        return "Press *space* to let it learn" + (
            f" ({remaining_count} to go)." if step.times > 1 else "."
        )
    if step.do == "run":
        return "Running…" if is_running else "Press *space* to run it."
    if step.do == "choose":
        return f"Choose with {_format_digit_range(len(session.choices))}."
    if session.question and (quantity := session.expected_answer):
        return f"Type it to {session.question.decimals} decimals, then *enter*: {quantity.name} = "
    return "Type a number, then *enter*: "
