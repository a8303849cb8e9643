"""The gambler's problem (Sutton and Barto, example 4.3)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from snaketd import validation
from snaketd.array_types import BoolArray, FloatArray
from snaketd.worlds.spec import (
    OutcomeTable,
    TransitionEvent,
    WorldSpec,
    WorldTransition,
    build_outcome_table,
)

MAX_GOAL = 1000
HEADS = 0  # the outcome index of a win

HEADS_EVENT = TransitionEvent("heads", "Heads: you win the stake.", "heads")
TAILS_EVENT = TransitionEvent("tails", "Tails: you lose the stake.", "tails")
GOAL_EVENT = TransitionEvent("goal", "Heads: you reach the goal!", "heads")
RUIN_EVENT = TransitionEvent("ruin", "Tails: you are ruined.", "tails")


@dataclass(frozen=True)
class GamblerSpec(WorldSpec):
    """The gambler's problem, in which a state is the capital and an action is the stake."""

    world_type = "gambler"
    key_comments = {
        **validation.COMMON_COMMENTS,
        "heads": "the probability of winning a stake",
        "goal": "reaching this capital pays 1",
        "start": "the initial capital",
    }
    randomness_source = "the coin"

    heads_probability: float
    goal: int
    start: int

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        validation.validate_keys(config, [*validation.COMMON_KEYS, "heads", "goal", "start"])
        goal = validation.validate_int("goal", config.get("goal", 100), 2, MAX_GOAL)
        start = validation.validate_int("start", config.get("start", goal // 2), 1, goal - 1)
        return cls(validation.validate_probability("heads", config.get("heads", 0.4)), goal, start)

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.world_type,
            "heads": self.heads_probability,
            "goal": self.goal,
            "start": self.start,
        }

    def get_stakes(self, capital: int) -> range:
        """Return the stakes available at `capital`, including 0. A terminal state has none."""
        max_stake = min(capital, self.goal - capital)
        return range(max_stake + 1 if max_stake else 0)

    def build_table(self) -> OutcomeTable:
        def create_outcome(probability: float, capital: int) -> tuple[float, int, float, bool]:
            return probability, capital, float(capital == self.goal), capital in (0, self.goal)

        outcomes_by_state = [
            {
                stake: [
                    create_outcome(self.heads_probability, capital + stake),
                    create_outcome(1 - self.heads_probability, capital - stake),
                ]
                for stake in self.get_stakes(capital)
            }
            for capital in range(self.goal + 1)
        ]
        return build_outcome_table(outcomes_by_state, len(self.action_names))

    def compute_start_probability(self) -> FloatArray:
        return np.asarray(np.arange(self.goal + 1) == self.start, dtype=float)

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.goal // 2 + 1)))

    def format_action_phrase(self, name: str) -> str:
        return f"stake {name}"

    def get_event(self, transition: WorldTransition, landing_state: int) -> TransitionEvent:
        if transition.terminated:
            return GOAL_EVENT if transition.next_state else RUIN_EVENT
        if transition.action == 0:  # nothing is staked
            return TransitionEvent()
        return HEADS_EVENT if transition.outcome_index == HEADS else TAILS_EVENT

    def compute_hazard_mask(self, table: OutcomeTable) -> BoolArray:
        return np.asarray(table.terminated & (table.next_state == 0))
