"""Validation of a lesson by a dry run, which finds its errors before a student does."""

import random
from collections.abc import Collection

from snaketd.course.lessons.schema import (
    MAX_LINE_COUNT,
    TEXT_WIDTH,
    Lesson,
    LessonStep,
    prefix_errors,
)
from snaketd.course.lessons.session import LessonSession
from snaketd.course.lessons.templates import (
    evaluate_condition,
    find_condition_calls,
    find_template_calls,
    render_lines,
    validate_call,
)
from snaketd.errors import InputError, quote_value
from snaketd.games.game import get_available_actions

TEXT_KEYS = ("text", "after", "right", "wrong", "hint", "choices")
RANDOM_MOVE_COUNT = 12  # per "play" step, before the optimal policy takes over
MAX_CHOICE_LENGTH = TEXT_WIDTH - 24


def validate_lesson(lesson: Lesson, seed: int = 0, inject_mistakes: bool = False) -> LessonSession:
    """Solve every step of `lesson` and return the finished session, or raise InputError.

    With `inject_mistakes`, each step first receives wrong answers or random moves.
    """
    variable_names: set[str] = set()
    for step_number, step in enumerate(lesson.steps, 1):
        variable_names |= {*step.keep, *([step.dial.name] if step.dial else [])}
        with prefix_errors(f"step {step_number}"):
            _validate_fact_calls(step, variable_names)
    rng, session = random.Random(seed), None
    for step_number in range(1, len(lesson.steps) + 1):
        with prefix_errors(f"step {step_number}"):
            if session:
                session.go_forward()
            session = session or LessonSession(lesson, seed, limit_training=True)
            session.show_hint()
            _validate_rendered_step(session, "hint")
            if inject_mistakes:
                _inject_mistakes(session, rng)
            session.solve_step()
            _validate_rendered_step(session)
    assert session is not None
    return session


def _validate_fact_calls(step: LessonStep, variable_names: Collection[str]) -> None:
    """Check every fact call in `step`, including those in cases that the dry run never shows."""
    for key in (*TEXT_KEYS, "claims", "goal", "keep", "answer", "chart"):
        with prefix_errors(key):
            value = getattr(step, key)
            if key in TEXT_KEYS:
                calls = find_template_calls(value)
            elif key in ("claims", "goal"):
                conditions = value if key == "claims" else [value]
                calls = [
                    call for condition in conditions for call in find_condition_calls(condition)
                ]
            else:
                calls = list(value.values()) if key == "keep" else [value] * bool(value)
            for call in calls:
                validate_call(call, variable_names)


def _inject_mistakes(session: LessonSession, rng: random.Random) -> None:
    """Give the current step random or wrong input, and validate what it then displays."""
    step = session.step
    if step.dial:
        for delta in (-len(step.dial.values), *[1] * len(step.dial.values)):
            session.adjust_parameter(delta)
            _validate_rendered_step(session)
        session.adjust_parameter(-rng.randrange(len(step.dial.values)))
        session.submit_parameter()
    elif step.do == "choose":
        session.submit_choice(rng.randrange(len(step.choices)))
    elif step.do == "play":
        for _ in range(RANDOM_MOVE_COUNT):
            if session.accepts_input and (game := session.step_state.game):
                session.play_action(rng.choice(get_available_actions(game.world, game.state)))
                _validate_rendered_step(session)
    else:
        session.submit_answer("-987654")
    _validate_rendered_step(session, "wrong")


def _validate_rendered_step(session: LessonSession, feedback_key: str = "wrong") -> None:
    """Raise InputError if the current step's text is too long or its view cannot be built.

    Once the step is done, its `claims` conditions must also hold. `feedback_key` is the lesson key
    that an error about a long feedback line names.
    """
    step, step_state = session.step, session.step_state
    completion_keys = ("after", "right") if step.challenge else ("after", "right", "wrong")
    for key in completion_keys if session.is_step_done else ():
        with prefix_errors(key):
            _validate_line_count(render_lines(getattr(step, key), step_state))
    with prefix_errors("text"):
        _validate_line_count(session.lines)
    if len(session.feedback) > TEXT_WIDTH and not session.is_step_done:
        raise InputError(f"{feedback_key}: must fit one line of {TEXT_WIDTH} characters")
    if any(len(choice) > MAX_CHOICE_LENGTH for choice in session.choices):
        raise InputError(f"choices: the limit is {MAX_CHOICE_LENGTH} characters for each")
    _ = session.highlighted_state  # raises InputError if `point` names no state
    if session.view_name == "chart":
        session.build_chart()
    with prefix_errors("claims"):
        for claim in step.claims if session.is_step_done else ():
            if not evaluate_condition(claim, step_state):
                raise InputError(f"{quote_value(claim, 80)} does not hold")


def _validate_line_count(lines: list[str]) -> None:
    if len(lines) > MAX_LINE_COUNT:
        raise InputError(f"wraps to {len(lines)} lines; the limit is {MAX_LINE_COUNT}")
