"""Pen-and-paper problems: an initial table, a few transitions, and the resulting table."""

import random
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from snaketd.algorithms.common.agent import NO_ACTION, Transition
from snaketd.algorithms.config.settings import Settings
from snaketd.algorithms.registry import find_method, parse_options
from snaketd.array_types import FloatArray
from snaketd.solvers.policy_evaluation import compute_action_values
from snaketd.training.online_agent import OnlineAgent
from snaketd.worlds.world import World
from snaketd.worlds.world_file import create_world

VALUE_ITERATION = "value-iteration"
# The choices for each method-specific option. The numbers are easy to multiply by hand.
METHOD_OPTION_CHOICES: dict[str, dict[str, tuple[Any, ...]]] = {
    "mc-prediction": {"visits": ("first",)},
    "td0": {},
    "n-step-td": {"n": (2,)},
    "td-lambda": {"lambda": (0.5,), "traces": ("accumulating",)},
    "mc": {"visits": ("first",)},
    "sarsa": {},
    "q-learning": {},
    "expected-sarsa": {"epsilon": (0.2, 0.4)},
    "n-step-sarsa": {"n": (2,)},
    VALUE_ITERATION: {},
}
GAMMAS, ALPHAS = (0.5, 0.8, 0.9), (0.1, 0.2, 0.4, 0.5)
TABLE_VALUES = tuple(value for value in range(-10, 22, 2) if value)


@cache
def create_default_world() -> World:
    """Return the small MDP that drills use, and that worksheets use by default. Cached.

    It has cycles, stochastic transitions and unequal rewards, so that a calculation mistake is
    unlikely to give the correct answer.
    """

    def build_outcomes(
        first_probability: float, *outcomes: tuple[str, int]
    ) -> list[dict[str, Any]]:
        probabilities = first_probability, round(1 - first_probability, 9)
        pairs = zip(probabilities, outcomes, strict=True)
        return [{"p": p, "to": next_state, "reward": reward} for p, (next_state, reward) in pairs]

    states = {
        "A": {
            "walk": build_outcomes(0.8, ("B", 2), ("A", -1)),
            "jump": build_outcomes(0.5, ("C", 4), ("D", -2)),
        },
        "B": {
            "walk": build_outcomes(0.8, ("C", 1), ("A", -3)),
            "jump": build_outcomes(0.5, ("D", 3), ("out", -5)),
        },
        "C": {
            "walk": build_outcomes(0.8, ("D", -1), ("B", 2)),
            "jump": build_outcomes(0.5, ("out", 8), ("A", -4)),
        },
        "D": {
            "walk": build_outcomes(0.8, ("out", 5), ("C", 1)),
            "jump": build_outcomes(0.5, ("out", 10), ("B", -2)),
        },
        "out": {},
    }
    return create_world({"kind": "mdp", "gamma": 0.9, "states": states}, "stepping-stones")


@dataclass(frozen=True, eq=False)
class Problem:
    """A pen-and-paper problem, solved on demand by the same update rule as in training."""

    world: World
    method: str
    options: dict[str, Any]  # keyed by flag name
    # [state, action], with -∞ for an unavailable action. State values have a single column.
    initial_table: FloatArray
    episodes: list[list[Transition]]
    sweep_states: tuple[int, ...] = ()  # the states to back up, in value iteration only

    @property
    def has_state_values(self) -> bool:
        return uses_state_values(self.method)

    @property
    def transitions(self) -> list[Transition]:
        return [transition for episode in self.episodes for transition in episode]

    @cached_property
    def settings(self) -> Settings:
        # The transitions are fixed, so the policy matters only if `options` overrides it.
        behavior_options = {"policy": "random"} if self.has_state_values else {"epsilon": 0.1}
        options = {"initial": 0, "max-steps": 0} | behavior_options | self.options
        return Settings.from_values(find_method(self.method), parse_options(options))

    @cached_property
    def action_values(self) -> FloatArray:
        """The one-step lookahead values [state, action] that a sweep maximizes over."""
        return compute_action_values(self.world, self.initial_table[:, 0], self.options["gamma"])

    @property
    def final_table(self) -> FloatArray:
        return self._solution[0]

    @property
    def update_logs(self) -> list[list[Any]]:
        """The update log of each transition."""
        return self._solution[1]

    @cached_property
    def _solution(self) -> tuple[FloatArray, list[list[Any]]]:
        """The final table and the update logs, from applying every transition."""
        if self.method == VALUE_ITERATION:
            return self.action_values.max(axis=1, keepdims=True), []
        agent = OnlineAgent(self.world, self.settings)
        agent.Q_table[:] = self.initial_table
        update_logs: list[list[Any]] = [[] for _ in self.transitions]
        for transition, update_log in zip(self.transitions, update_logs, strict=True):
            agent.set_update_log(update_log)
            agent.update(
                *transition[:4], transition.terminated, transition.next_action, transition.truncated
            )
        return agent.Q_table.copy(), update_logs


def uses_state_values(method: str) -> bool:
    return method == VALUE_ITERATION or find_method(method).is_prediction


def choose_random(rng: random.Random, choices: Any) -> Any:
    """Return a random element of `choices`, the same in every version of Python.

    Python guarantees a stable sequence only for `random()`, not for `choice()`.
    """
    return choices[int(rng.random() * len(choices))]


def sample_options(method: str, rng: random.Random) -> dict[str, Any]:
    """Sample γ, the options specific to `method` and, except for value iteration, an α ≠ γ."""
    options = {"gamma": choose_random(rng, GAMMAS)}
    if method != VALUE_ITERATION:
        alphas = [alpha for alpha in ALPHAS if alpha != options["gamma"]]
        options["alpha"] = choose_random(rng, alphas)
    return options | {
        name: choose_random(rng, choices) for name, choices in METHOD_OPTION_CHOICES[method].items()
    }


def sample_table(world: World, method: str, states: list[int], rng: random.Random) -> FloatArray:
    """Sample an initial table with small even values for `states` and 0 for other states.

    The shape is [state, 1] if `method` learns state values. Otherwise it is [state, action], with
    -∞ for unavailable actions. A sampled row has no ties unless it is longer than `TABLE_VALUES`.
    """
    if uses_state_values(method):
        table = np.zeros((world.n_states, 1))
    else:
        table = np.where(world.action_mask, 0.0, -np.inf)
    for state in states:
        unused_values: list[int] = []
        for action in np.flatnonzero(np.isfinite(table[state])):
            unused_values = unused_values or list(TABLE_VALUES)
            table[state, action] = value = choose_random(rng, unused_values)
            unused_values.remove(value)
    return table


class EpisodeSampler:
    """A sampler of episodes that have an exact length and are possible in a world.

    An episode may start in any state, and avoids states with more than `max_action_count` actions.
    Actions and outcomes are drawn uniformly, not by their probabilities. In a continuing world an
    episode ends by truncation.
    """

    def __init__(self, world: World, max_length: int, max_action_count: int = 8) -> None:
        self.world = world
        table = world.table
        is_within_action_limit = world.action_mask.sum(axis=1) <= max_action_count
        has_valid_successor = table.terminated | is_within_action_limit[table.next_state]
        outcome_mask = (
            world.possible_outcome_mask
            & is_within_action_limit[:, None, None]
            & has_valid_successor
        )
        # Mask k selects the outcomes after which an episode can last exactly k more steps.
        self._outcome_masks = [
            outcome_mask if world.is_continuing else outcome_mask & table.terminated
        ]
        for _ in range(max_length - 1):
            can_continue = self._outcome_masks[-1].any(axis=(1, 2))[table.next_state]
            self._outcome_masks.append(outcome_mask & ~table.terminated & can_continue)
        self._start_states = [np.flatnonzero(mask.any(axis=(1, 2))) for mask in self._outcome_masks]
        self.max_length = sum(len(start_states) > 0 for start_states in self._start_states)

    def sample_episode(
        self, length: int, rng: random.Random, preferred_starts: list[int]
    ) -> list[Transition]:
        """Sample an episode of exactly `length` steps.

        The episode starts in one of `preferred_starts` if possible, so that it can reuse the values
        that earlier episodes updated.
        """
        start_states = self._start_states[length - 1]
        feasible_starts = [state for state in preferred_starts if state in start_states]
        state = int(choose_random(rng, feasible_starts or start_states))
        steps = []
        for remaining_steps in reversed(range(length)):
            outcomes = np.argwhere(self._outcome_masks[remaining_steps][state]).tolist()
            action, outcome = choose_random(rng, outcomes)
            steps.append(self.world.get_transition(state, action, outcome))
            state = steps[-1].next_state
        is_truncated, last_action = not steps[-1].terminated, NO_ACTION
        if is_truncated:
            last_action = int(choose_random(rng, np.flatnonzero(self.world.action_mask[state])))
        next_actions = [*(step.action for step in steps[1:]), last_action]
        transitions = [
            Transition(
                step.state,
                step.action,
                step.reward,
                step.next_state,
                next_action,
                step.terminated,
                False,
            )
            for step, next_action in zip(steps, next_actions, strict=True)
        ]
        return [*transitions[:-1], transitions[-1]._replace(truncated=is_truncated)]


def get_episode_states(episodes: list[list[Transition]]) -> list[int]:
    """Return the sorted states whose values `episodes` can read or update."""
    transitions = [transition for episode in episodes for transition in episode]
    next_states = {transition.next_state for transition in transitions if not transition.terminated}
    return sorted(next_states | {transition.state for transition in transitions})
