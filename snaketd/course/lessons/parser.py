"""Parsing of lesson files. Errors that appear only at run time are found by `validate_lesson`."""

import re
import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from snaketd import validation
from snaketd.course.lessons.schema import (
    VIEW_NAMES,
    Lesson,
    LessonParameter,
    LessonStep,
    TextCase,
    TextCases,
    prefix_errors,
)
from snaketd.errors import InputError, quote_value
from snaketd.formatting import sanitize_text

MAX_LESSON_STEPS, MAX_ITEMS, MAX_TEXT_LENGTH = 100, 40, 2000
MAX_TRAINING_STEPS = 20_000  # per training call, since lessons run uncompiled
MAX_TOTAL_TRAINING_STEPS = 100_000  # per lesson
NAME_PATTERN = re.compile(r"[a-z][a-z0-9_-]{0,30}")
DURATION_KEYS, FEEDBACK_KEYS = ("steps", "episodes"), ("right", "wrong")
# (required keys, optional keys) for each value of `do`.
KEYS_BY_ACTIVITY = {
    "read": ((), ()),
    "play": ((), ("moves", "games", "goal", *FEEDBACK_KEYS)),
    "step": ((), ("times", "until", *DURATION_KEYS)),
    "run": ((), DURATION_KEYS),
    "dial": (("dial",), ("goal", *FEEDBACK_KEYS)),
    "choose": (("choices",), (*DURATION_KEYS, *FEEDBACK_KEYS)),
    "predict": (("answer",), ("within", *DURATION_KEYS, *FEEDBACK_KEYS)),
    "drill": (("drill",), FEEDBACK_KEYS),
}
ACTIVITY_KEYS = {
    key for required, optional in KEYS_BY_ACTIVITY.values() for key in (*required, *optional)
}


def parse_lesson(text: str, name: str, path: Path | None = None) -> Lesson:
    """Parse the TOML `text` of a lesson. Raises InputError if it is invalid."""
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None
    return build_lesson(table, name, path)


def build_lesson(table: Mapping[str, Any], name: str, path: Path | None = None) -> Lesson:
    """Build a lesson from a parsed TOML `table`. Raises InputError if it is invalid."""
    validation.validate_keys(table, ("title", "about", "steps"))
    title = sanitize_text(validation.validate_str("title", table.get("title", name), 50))
    description = sanitize_text(validation.validate_str("about", table.get("about", ""), 200))
    items = table.get("steps")
    if not (isinstance(items, list) and 1 <= len(items) <= MAX_LESSON_STEPS):
        raise InputError(f"a lesson needs from 1 to {MAX_LESSON_STEPS} steps, each under [[steps]]")
    steps = []
    for step_number, item in enumerate(items, 1):
        with prefix_errors(f"step {step_number}"):
            steps.append(_parse_step(validation.validate_dict("a step", item, '{ text = "..." }')))
    if steps[0].world is None:
        raise InputError('step 1: world is missing; add one, such as world = "cliff"')
    if not steps[-1].challenge:
        raise InputError(f"step {len(steps)}: the last step needs challenge = true")
    check_training_budget(
        sum(step.train + (step.steps or step.episodes) * step.times for step in steps)
    )
    return Lesson(name, title, description, tuple(steps), path)


def check_training_budget(step_count: int) -> None:
    """Raise InputError if a lesson's `step_count` exceeds `MAX_TOTAL_TRAINING_STEPS`."""
    if step_count > MAX_TOTAL_TRAINING_STEPS:
        raise InputError(
            f"the agents take over {MAX_TOTAL_TRAINING_STEPS:,} steps in all; "
            "reduce train, steps or episodes"
        )


def _parse_step(table: Mapping[str, Any]) -> LessonStep:
    """Parse one `[[steps]]` table, and check that its keys are valid for its `do` value."""
    validation.validate_keys(table, KEY_PARSERS)
    values = {key: KEY_PARSERS[key](key, value) for key, value in table.items()}
    activity, is_challenge = values.get("do", "read"), values.get("challenge", False)
    required_keys, optional_keys = KEYS_BY_ACTIVITY[activity]
    for key in table:
        if key in ACTIVITY_KEYS and key not in (*required_keys, *optional_keys):
            raise InputError(f'{key} is not allowed with do = "{activity}"')
        if key in ("hint", "goal") and not is_challenge:
            raise InputError(f"{key} needs challenge = true")
    if is_challenge and "right" not in optional_keys:
        raise InputError(f'challenge = true is not allowed with do = "{activity}"')
    challenge_keys = ("hint", "goal") if "goal" in optional_keys else ("hint",)
    for key in ("text", *required_keys, *(challenge_keys if is_challenge else ())):
        if not values.get(key):
            raise InputError(f"{key} is missing")
    if "goal" in optional_keys and not is_challenge and table.keys() & FEEDBACK_KEYS:
        raise InputError("right and wrong need a goal; use after")
    duration_key_count = len(table.keys() & DURATION_KEYS)
    if duration_key_count > 1 or (activity == "run" and not duration_key_count):
        raise InputError("give either steps or episodes")
    if "moves" in table and "games" in table:
        raise InputError("give either moves or games")
    return LessonStep(**values)


def _parse_text(key: str, value: object) -> str:
    return validation.validate_str(key, value, MAX_TEXT_LENGTH)


def _parse_list(
    key: str, value: object, example: str, min_count: int = 0, max_count: int = MAX_ITEMS
) -> list[Any]:
    items = list(validation.validate_list(key, value, example))
    if not min_count <= len(items) <= max_count:
        raise InputError(f"{key} must list from {min_count} to {max_count} items, not {len(items)}")
    return items


def _parse_text_list(key: str, value: object, max_count: int = MAX_ITEMS) -> tuple[str, ...]:
    """Parse a string or a list of strings."""
    if isinstance(value, str):
        value = [value]
    items = _parse_list(key, value, '["...", "..."]', 0, max_count)
    return tuple(_parse_text(key, item) for item in items)


def _parse_cases(
    key: str, value: object, min_count: int = 1, max_count: int = MAX_ITEMS
) -> TextCases:
    """Parse a list whose items are `{ if, say }` tables or plain strings."""
    example, cases = '{ if = "return > 0", say = "Well done." }', []
    for item in _parse_list(key, value, f"[{example}]", min_count, max_count):
        table = {"say": item} if isinstance(item, str) else item
        case = validation.validate_dict(key, table, example)
        with prefix_errors(key):
            validation.validate_keys(case, ("if", "say"))
            if "say" not in case:
                raise InputError("say is missing")
            template = _parse_text("say", case["say"])
            cases.append(TextCase(template, _parse_text("if", case.get("if", ""))))
    return tuple(cases)


def _parse_conditional_text(key: str, value: object) -> TextCases:
    """Parse a string, or a list of `{ if, say }` tables of which the last has no `if`."""
    if not isinstance(value, list):
        return (TextCase(_parse_text(key, value)),)
    cases = _parse_cases(key, value)
    if cases[-1].condition:
        raise InputError(f"{key}: the last case must have no if, so that one always holds")
    return cases


def _parse_name(key: str, value: object) -> str:
    if not NAME_PATTERN.fullmatch(name := _parse_text(key, value)):
        raise InputError(f"{key}: a name must be one lower-case word, not {quote_value(name)}")
    return name


def _parse_variables(key: str, value: object) -> dict[str, str]:
    variables = validation.validate_dict(key, value, '{ first = "return" }')
    return {
        _parse_name(key, name): _parse_text(key, expression)
        for name, expression in variables.items()
    }


def _parse_parameter(key: str, value: object) -> LessonParameter:
    """Parse a step's adjustable parameter (`dial`). `start` defaults to its first value."""
    table = validation.validate_dict(key, value, '{ name = "gamma", values = [0.5, 0.9, 1] }')
    with prefix_errors(key):
        validation.validate_keys(table, LessonParameter._fields)
        items = _parse_list("values", table.get("values", []), "[0.5, 0.9, 1]", 2)
        values = tuple(validation.validate_float("values", item) for item in items)
        if list(values) != sorted(set(values)):
            raise InputError(f"values must be strictly increasing, not {quote_value(items)}")
        start = validation.validate_float("start", table.get("start", values[0]))
        if start not in values:
            raise InputError(f"start must be one of the values, not {start:g}")
        return LessonParameter(_parse_name("name", table.get("name", "")), values, start)


def _parse_text_or_table(key: str, value: object) -> str | Mapping[str, Any]:
    return value if isinstance(value, dict) else _parse_text(key, value)


KEY_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("text", "after", "right", "wrong", "hint"), _parse_conditional_text),
    **dict.fromkeys(("introduces", "claims"), _parse_text_list),
    **dict.fromkeys(("chart", "point", "goal", "answer", "drill"), _parse_text),
    **dict.fromkeys(("world", "policy"), _parse_text_or_table),
    **dict.fromkeys(("show", "then_show"), partial(validation.validate_choice, options=VIEW_NAMES)),
    **dict.fromkeys(("moves", "games", "times"), partial(validation.validate_int, low=1, high=100)),
    **dict.fromkeys(
        ("train", *DURATION_KEYS), partial(validation.validate_int, low=1, high=MAX_TRAINING_STEPS)
    ),
    "keep": _parse_variables,
    "learners": partial(_parse_text_list, max_count=2),
    "do": partial(validation.validate_choice, options=list(KEYS_BY_ACTIVITY)),
    "challenge": validation.validate_bool,
    "until": partial(validation.validate_choice, options=("mishap", "exploring")),
    "dial": _parse_parameter,
    "choices": partial(_parse_cases, min_count=2, max_count=5),
    "within": partial(validation.validate_float, low=0),
}
