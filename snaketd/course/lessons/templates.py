"""The lesson expression language: fact calls, conditions and text templates.

Facts are looked up by name in a registry. Lesson text is never executed as code.
"""

import inspect
import math
import operator
import re
import textwrap
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from snaketd.course.lessons.schema import TEXT_WIDTH, TextCases
from snaketd.course.lessons.step_state import StepState
from snaketd.errors import InputError, create_unknown_name_error, quote_value
from snaketd.formatting import format_compact, format_number, sanitize_text
from snaketd.module_discovery import import_submodules
from snaketd.validation import parse_float, parse_int

NUMBER_PATTERN = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")
PLACEHOLDER_PATTERN = re.compile(r"\{([^{}|]*)(?:\|([0-9]))?\}")
COMPARISON_PATTERN = re.compile(r" (<|<=|==|!=|>=|>) ")
COMPARISON_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
EQUALITY_TOLERANCE = 1e-9
MAX_INT_ARGUMENT = 10**6

_fact_registry: dict[str, Callable[..., Any]] = {}


def fact[Function: Callable[..., Any]](name: str) -> Callable[[Function], Function]:
    """Return a decorator that registers a function for lesson files to call as `name`.

    The function's first parameter is the current `StepState`.
    """

    def register_fact(function: Function) -> Function:
        if _fact_registry.setdefault(name, function) is not function:
            raise ValueError(f"two facts are named {name}")
        return function

    return register_fact


def load_facts() -> dict[str, Callable[..., Any]]:
    """Import every fact module, and return the fact functions by name."""
    import_submodules("snaketd.course.facts")
    return _fact_registry


def validate_call(call: str, variable_names: Collection[str]) -> None:
    """Raise InputError unless `call` is a number, a variable, or a well-formed fact call.

    `variable_names` holds the names of the `keep` variables and the parameters. A fact's arguments
    are counted but not parsed.
    """
    name, *tokens = call.split() or [""]
    for token in tokens:
        if token.startswith("$") and token[1:] not in variable_names:
            raise InputError(f"{quote_value(token)} is not defined by keep or dial")
    if not tokens and (name in variable_names or NUMBER_PATTERN.fullmatch(name)):
        return
    if name not in load_facts():
        raise create_unknown_name_error("fact", name, sorted({*load_facts(), *variable_names}))
    parameters = _get_fact_parameters(name)
    required_count = sum(parameter.default is parameter.empty for parameter in parameters)
    if not required_count <= len(tokens) <= len(parameters):
        labels = [parameter.name.upper() for parameter in parameters]
        usage = [*labels[:required_count], *(f"[{label}]" for label in labels[required_count:])]
        raise InputError(f"{quote_value(call)} must be written: {' '.join([name, *usage])}")


def _get_fact_parameters(name: str) -> list[inspect.Parameter]:
    """Return the parameters of the fact `name`, without the leading `step_state`."""
    return list(inspect.signature(_fact_registry[name]).parameters.values())[1:]


def evaluate_call(call: str, step_state: StepState) -> Any:
    """Evaluate a number, a variable, or a fact call such as `value $first`."""
    variables = {**step_state.parameters, **step_state.variables}
    validate_call(call, variables)
    name, *tokens = call.split()
    if not tokens and name in variables:
        return variables[name]
    if NUMBER_PATTERN.fullmatch(name):
        return float(name)
    tokens = [str(variables[token[1:]]) if token.startswith("$") else token for token in tokens]
    arguments = [
        _parse_argument(*pair) for pair in zip(_get_fact_parameters(name), tokens, strict=False)
    ]
    value = _fact_registry[name](step_state, *arguments)
    return value.item() if isinstance(value, np.generic) else value


def _parse_argument(parameter: inspect.Parameter, token: str) -> object:
    if parameter.annotation is int:
        return parse_int(parameter.name, token, -MAX_INT_ARGUMENT, MAX_INT_ARGUMENT)
    if parameter.annotation is str:
        return token.removesuffix(".0")  # the parameter value 3.0 names the state "3"
    return parse_float(parameter.name, token, -1e15, 1e15)


def evaluate_number(call: str, step_state: StepState) -> float:
    """Evaluate `call`, and raise InputError unless the result is a finite number."""
    value = evaluate_call(call, step_state)
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{quote_value(call)} is not a finite number, but {quote_value(value)}")
    return float(value)


def _parse_comparisons(condition: str) -> list[list[str]]:
    """Split `condition` at "and" into parts of the form [call] or [call, operator, call]."""
    parts = [COMPARISON_PATTERN.split(part) for part in " ".join(condition.split()).split(" and ")]
    if any(len(part) > 3 for part in parts):
        raise InputError(
            f"{quote_value(condition)} compares more than two facts; join them with and"
        )
    return parts


def find_condition_calls(condition: str) -> list[str]:
    if not condition:
        return []
    return [call for part in _parse_comparisons(condition) for call in part[::2]]


def find_template_calls(cases: TextCases) -> list[str]:
    """Return the fact calls in the placeholders and the conditions of `cases`.

    Raises InputError if a template has a brace that is not part of a placeholder.
    """
    calls = []
    for template, condition in cases:
        if re.search("[{}]", PLACEHOLDER_PATTERN.sub("", template)):
            raise InputError("a brace must hold one fact, as in {best} or {best|1}")
        calls += [match[1] for match in PLACEHOLDER_PATTERN.finditer(template)]
        calls += find_condition_calls(condition)
    return calls


def evaluate_condition(condition: str, step_state: StepState) -> bool:
    return all(
        _evaluate_comparison(comparison, step_state) for comparison in _parse_comparisons(condition)
    )


def _evaluate_comparison(comparison: list[str], step_state: StepState) -> bool:
    """Evaluate [call] or [call, operator, call]. Numbers within `EQUALITY_TOLERANCE` are equal."""
    left = evaluate_call(comparison[0], step_state)
    if len(comparison) == 1:
        if not isinstance(left, bool):
            raise InputError(
                f"{quote_value(comparison[0])} is not true or false; compare it with something"
            )
        return left
    right = evaluate_call(comparison[2], step_state)
    if isinstance(left, int | float) and isinstance(right, int | float):
        if math.isclose(left, right, rel_tol=EQUALITY_TOLERANCE, abs_tol=EQUALITY_TOLERANCE):
            right = left
    elif not (isinstance(left, str) and isinstance(right, str)):
        raise InputError(
            f"{quote_value(comparison[0])} and {quote_value(comparison[2])} cannot be compared"
        )
    return bool(COMPARISON_OPERATORS[comparison[1]](left, right))


def format_fact_value(value: object, decimals: int | None = None) -> str:
    """Format the result of a fact for a lesson's text.

    Without `decimals`, a number gets two decimals, or three significant digits if its magnitude is
    below 1, and no trailing zeros.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        raise InputError("a chart fact cannot be used in text; give it to the key chart")
    if decimals is not None or not math.isfinite(value):
        return format_number(value, decimals or 0)
    if abs(value) < 1:
        return format_compact(float(f"{round(value, 9):.3g}"))
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def render_template(template: str, step_state: StepState) -> str:
    """Replace each `{call}` or `{call|decimals}` in `template` with its formatted value."""

    def replace_placeholder(match: re.Match[str]) -> str:
        decimals = int(match[2]) if match[2] else None
        return format_fact_value(evaluate_call(match[1], step_state), decimals)

    return PLACEHOLDER_PATTERN.sub(replace_placeholder, template)


def render_lines(cases: TextCases, step_state: StepState) -> list[str]:
    """Render the first case whose condition holds, wrapped to `TEXT_WIDTH`."""
    matching_templates = (
        template
        for template, condition in cases
        if not condition or evaluate_condition(condition, step_state)
    )
    text = render_template(next(matching_templates, ""), step_state)
    lines = []
    for paragraph in re.split(r"\n\s*\n", text.strip()):
        normalized_paragraph = sanitize_text(" ".join(paragraph.split()))
        lines += textwrap.wrap(normalized_paragraph, TEXT_WIDTH, break_on_hyphens=False)
    return lines
