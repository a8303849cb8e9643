"""A world type defined by a list of outcomes per state and action, like Gymnasium's `P`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from snaketd import validation
from snaketd.array_types import FloatArray
from snaketd.errors import InputError, quote_value
from snaketd.worlds.spec import (
    Outcome,
    OutcomeTable,
    WorldSpec,
    build_outcome_table,
    validate_table_size,
)


@dataclass(frozen=True)
class TableSpec(WorldSpec):
    """A world with numbered states, whose outcomes are listed by [state][action]."""

    world_type = "table"

    actions: tuple[str, ...]
    start: tuple[float, ...]
    outcomes: list[list[list[Outcome]]]

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        validation.validate_keys(config, [*validation.COMMON_KEYS, "actions", "start", "outcomes"])
        actions = tuple(
            validation.validate_str("actions", name, 20)
            for name in validation.validate_list("actions", config.get("actions"), '["a"]')
        )
        start = tuple(
            validation.validate_probability("start", probability)
            for probability in validation.validate_list("start", config.get("start"), "[1, 0]")
        )
        rows = validation.validate_list(
            "outcomes", config.get("outcomes"), "one entry for each state"
        )
        if not actions or len(rows) != len(start) or not math.isclose(sum(start), 1):
            raise InputError(
                "a table needs actions, and one start probability for each state, summing to 1"
            )
        outcomes = [_parse_row(state, row, actions, len(start)) for state, row in enumerate(rows)]
        max_outcome_count = max(len(action_outcomes) for row in outcomes for action_outcomes in row)
        validate_table_size(len(start), len(actions), max_outcome_count)
        return cls(actions, start, outcomes)

    def build_table(self) -> OutcomeTable:
        return build_outcome_table(
            [dict(enumerate(row)) for row in self.outcomes], len(self.actions)
        )

    def compute_start_probability(self) -> FloatArray:
        return np.array(self.start)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.world_type,
            "actions": list(self.actions),
            "start": list(self.start),
            "outcomes": self.outcomes,
        }

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.actions


def _parse_row(
    state: int, raw_row: object, actions: tuple[str, ...], state_count: int
) -> list[list[Outcome]]:
    """Validate and return the outcomes of each action in `state`."""
    key = f"outcomes of state {state}"
    row = validation.validate_list(key, raw_row, "one entry for each action")
    if len(row) != len(actions):
        raise InputError(f"{key} must have one entry for each action")
    if not any(row):
        raise InputError(f"state {state} has no action with an outcome")
    return [
        _parse_outcomes(f"state {state}, action {quote_value(action)}", raw_outcomes, state_count)
        for action, raw_outcomes in zip(actions, row, strict=True)
    ]


def _parse_outcomes(key: str, raw_outcomes: object, state_count: int) -> list[Outcome]:
    """Validate and return one action's outcomes. An empty list is an unavailable action."""
    example = "[probability, next state, reward, terminated]"
    outcomes = []
    for outcome in validation.validate_list(key, raw_outcomes, f"[{example}]"):
        if len(validation.validate_list(key, outcome, example)) != 4:
            raise InputError(f"{key}: each outcome must be {example}")
        probability, next_state, reward, terminated = outcome
        outcomes.append(
            (
                validation.validate_probability(f"{key}: a probability", probability),
                validation.validate_int(f"{key}: a next state", next_state, 0, state_count - 1),
                validation.validate_float(f"{key}: a reward", reward),
                bool(terminated),
            )
        )
    try:
        validation.validate_distribution([outcome[0] for outcome in outcomes] or [1])
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    return outcomes
