"""Formatting of an update log as the calculation lines that a student would write."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from snaketd.algorithms.common.update_log import (
    EXPECTED_TERM,
    MAX_TERM,
    TERMINAL_TERM,
    TargetTerm,
    TDError,
    ValueUpdate,
)
from snaketd.worlds.world import World

ValueFormatter = Callable[[float], str]


class LoggedUpdate(NamedTuple):
    """One TD error from an update log, with its target's terms and the resulting changes."""

    terms: list[TargetTerm]  # in time order; empty if logged with an earlier update
    error: TDError
    changes: list[ValueUpdate]


def parse_updates(update_log: list[Any]) -> list[LoggedUpdate]:
    """Group the target terms and value changes in `update_log` by their TD error."""
    updates: list[LoggedUpdate] = []
    terms: list[TargetTerm] = []
    for entry in update_log:
        if isinstance(entry, TargetTerm):
            terms.append(entry)
        elif isinstance(entry, TDError):
            updates.append(LoggedUpdate(terms[::-1], entry, []))
            terms = []
        elif isinstance(entry, ValueUpdate) and updates:
            updates[-1].changes.append(entry)
    return updates


def format_decimal(value: float, decimals: int = 9) -> str:
    """Format `value` without trailing zeros, and never in exponent notation."""
    text = f"{value:z.{decimals}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def format_operand(value: float, format_value: ValueFormatter = format_decimal) -> str:
    """Format `value` for use after an operator, in parentheses if it is negative."""
    text = format_value(value)
    return f"({text})" if text.startswith("-") else text


def format_table_entry(world: World, has_state_values: bool, state: int, action: int) -> str:
    """Format the name of a table entry, such as `V(B)` or `Q(B, walk)`."""
    label = world.spec.format_state(state)
    if not has_state_values:
        return f"Q({label}, {world.action_names[action]})"
    return f"V{label}" if label.startswith("(") and label.endswith(")") else f"V({label})"


def format_discounted_sum(
    values: list[float], gamma: float, format_value: ValueFormatter = format_decimal
) -> str:
    """Format the discounted sum of `values`, such as `2 + 0.9 × (-1) + 0.81 × 4`."""
    discounted_terms = (
        f"{format_decimal(gamma**delay)} × {format_operand(value, format_value)}"
        for delay, value in enumerate(values[1:], 1)
    )
    return " + ".join([format_value(values[0]), *discounted_terms])


def get_term_values(terms: list[TargetTerm]) -> list[float]:
    """Return the values of `terms`, omitting the zero of a terminal state."""
    return [float(term.value) for term in terms if term.term_type != TERMINAL_TERM]


def format_target_formula(world: World, has_state_values: bool, terms: list[TargetTerm]) -> str:
    """Format a target in symbols, such as `r + γ V(B)`."""
    last_term = terms[-1]
    discount_labels = ["", "γ ", *(f"γ{power} " for power in "²³⁴⁵⁶⁷⁸⁹")]
    names = ["r" + "'" * delay for delay in range(len(terms) - 1)]
    if last_term.term_type in (MAX_TERM, EXPECTED_TERM):
        label = world.spec.format_state(last_term.state)
        names.append(f"{'max' if last_term.term_type == MAX_TERM else 'mean'} Q({label}, ·)")
    elif last_term.term_type != TERMINAL_TERM:
        names.append(format_table_entry(world, has_state_values, last_term.state, last_term.action))
    return " + ".join(power + name for power, name in zip(discount_labels, names, strict=False))


def format_target_line(
    formula: str, values: list[float], gamma: float, target: float, format_value: ValueFormatter
) -> str:
    """Format `target = formula = discounted sum = result`, omitting repeated expressions."""
    sum_text = format_discounted_sum(values, gamma, format_value)
    return " = ".join(dict.fromkeys(["target", formula, sum_text, format_value(target)]))


def format_expected_value_line(
    row: list[float], epsilon: float, mean: float, format_value: ValueFormatter = format_decimal
) -> str:
    """Format the calculation of `mean`, the ε-greedy expectation of the Q-values `row`."""
    sum_text = " + ".join(format_operand(value, format_value) for value in row)
    greedy_term = f"{format_decimal(1 - epsilon, 6)} × {format_operand(max(row), format_value)}"
    exploration_term = f"{format_decimal(epsilon, 6)} × ({sum_text}) / {len(row)}"
    return f"mean Q = {greedy_term} + {exploration_term} = {format_value(mean)}"


def format_td_error_line(error: TDError, format_value: ValueFormatter = format_decimal) -> str:
    """Format `δ = target - estimate` with its numbers."""
    difference = f"{format_value(error.target)} - {format_operand(error.estimate, format_value)}"
    return f"δ = {difference} = {format_value(error.target - error.estimate)}"


def format_update_line(
    name: str, change: ValueUpdate, has_trace: bool, format_value: ValueFormatter = format_decimal
) -> str:
    """Format `name = old value + α × δ` with its numbers, times the trace if `has_trace`."""
    factors = [format_decimal(change.step_size, 6), format_operand(change.error, format_value)]
    if has_trace:
        factors.append(format_decimal(change.weight, 6))
    expression = f"{format_value(change.old_value)} + {' × '.join(factors)}"
    return f"{name} = {expression} = {format_value(change.new_value)}"


def get_finite_values(row: Any) -> list[float]:
    """Return a Q-table row without its unavailable actions, which hold -∞."""
    return [value for value in row.tolist() if math.isfinite(value)]
