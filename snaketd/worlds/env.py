"""An environment class with Gymnasium's interface, which works without Gymnasium installed."""

import random
from functools import cached_property
from typing import Any, Self

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.errors import InputError, quote_value
from snaketd.worlds.spec import Outcome
from snaketd.worlds.world import World, sample_index
lazy from snaketd.spaces import Discrete, MaskedActionSpace

UNAVAILABLE_ACTION_PENALTY = 1e9  # times the largest absolute reward, if that is above 1

ToyTextTable = dict[int, dict[int, list[Outcome]]]
Info = dict[str, Any]
# The probabilities, and the (next_state, reward, terminated) of each outcome.
OutcomeDistribution = tuple[list[float], list[tuple[int, float, bool]]]


class PartialActionRow(dict[int, list[Outcome]]):
    """`P[state]` for a state in which some actions are unavailable.

    Textbook code indexes every action, so an unavailable one returns the outcomes of the first
    available one, with `penalty` subtracted from the rewards so that no maximum selects it.
    """

    penalty = UNAVAILABLE_ACTION_PENALTY

    def __missing__(self, action: int) -> list[Outcome]:
        first_outcomes = next(iter(self.values()))
        return [
            (probability, next_state, reward - self.penalty, terminated)
            for probability, next_state, reward, terminated in first_outcomes
        ]


def build_toy_text_table(world: World) -> ToyTextTable:
    """Return `world` as `P[state][action]`, the format of Gymnasium's toy-text environments.

    In a terminal or unreachable state, every action is a terminating self-loop with reward 0.
    """
    actions, table = range(world.n_actions), world.table
    outcome_mask = world.possible_outcome_mask
    columns = table.probability, table.next_state, table.reward, table.terminated
    outcomes = zip(*(column[outcome_mask].tolist() for column in columns), strict=True)
    rows: ToyTextTable = {state: {} for state in range(world.n_states)}
    for (state, action, _), outcome in zip(
        np.argwhere(outcome_mask).tolist(), outcomes, strict=True
    ):
        rows[state].setdefault(action, []).append(outcome)
    penalty = UNAVAILABLE_ACTION_PENALTY * max(1.0, float(np.abs(world.distinct_rewards).max()))
    for state, row in rows.items():
        if not row:
            rows[state] = {action: [(1.0, state, 0.0, True)] for action in actions}
        elif len(row) < len(actions):
            rows[state] = partial_row = PartialActionRow(row)
            partial_row.penalty = penalty
    return rows


def format_unavailable_action(world: World, state: int, action: int) -> str:
    """Return the error message for taking `action` in a `state` where it is unavailable."""
    available_actions = np.flatnonzero(world.action_mask[state]).tolist()
    action_labels = [f"{index} ({world.action_names[index]})" for index in available_actions]
    if len(action_labels) > 6:
        action_labels = [*action_labels[:3], "...", action_labels[-1]]
    available_text = ", ".join(action_labels)
    label = world.spec.format_state(state)
    label_suffix = "" if label == str(state) else f" ({label})"
    action_text = f"{action} ({world.action_names[action]})"
    return f"state {state}{label_suffix} lacks action {action_text}; it has {available_text}"


def validate_index(name: str, value: Any, count: int) -> int:
    """Return `value` as an int in `range(count)`, or raise an InputError that names `name`."""
    try:
        if 0 <= (index := int(value)) < count and index == value:
            return index
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(f"{name} must be from 0 to {count - 1}, not {quote_value(value)}")


def validate_action(world: World, state: int, action: Any) -> int:
    """Return `action` as an int, or raise InputError if it is not available in `state`."""
    action_index = validate_index("action", action, world.n_actions)
    if world.has_unavailable_actions and not world.action_mask[state, action_index]:
        raise InputError(format_unavailable_action(world, state, action_index))
    return action_index


def validate_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer):
        raise InputError(f"seed must be an integer, not {quote_value(seed)}")
    return int(seed)


class Env:
    """An environment with Gymnasium's interface, as created by `snaketd.make_env`.

    If the world has unavailable actions, each info dict holds the state's `action_mask`, as in
    Taxi.

    Attributes:
        world: The world, as it is before any scheduled change.
        current_world: The world after the scheduled changes that have taken effect.
        n_states: The number of states.
        n_actions: The number of actions.
        max_steps: The step limit at which an episode is truncated, or 0 for none.
        total_step_count: The steps of all episodes so far, which determine the scheduled changes.
    """

    def __init__(self, world: World, max_steps: int = 0, seed: int | None = 0) -> None:
        self.world = world
        self.n_states, self.n_actions = world.n_states, world.n_actions
        self.max_steps = max_steps
        self._seed, self._rng = seed, random.Random(seed)
        self._state: int | None = None  # None between episodes
        self._episode_step_count = self.total_step_count = 0
        self._phase_by_step = dict(world.scheduled_changes)
        self._action_masks = (
            world.action_mask.astype(np.int8) if world.has_unavailable_actions else None
        )
        self._enter_phase(world)

    def _enter_phase(self, phase: World) -> None:
        """Switch `current_world` to `phase`, and clear the caches of the previous world."""
        self.current_world = phase
        self._distribution_cache: dict[tuple[int, int], OutcomeDistribution] = {}
        self._toy_text_table: ToyTextTable | None = None
        start_states = np.flatnonzero(phase.start_probability)
        self._start_distribution = (
            phase.start_probability[start_states].tolist(),
            start_states.tolist(),
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        """Start an episode.

        Args:
            seed: A new seed for the random number generator. None continues its sequence.
            options: Ignored; accepted for compatibility with Gymnasium.

        Returns:
            The start state and an info dict.

        Raises:
            InputError: If `seed` is not an integer.
        """
        if seed is not None:
            self._rng.seed(validate_seed(seed))
        probabilities, start_states = self._start_distribution
        state = self._state = start_states[sample_index(probabilities, self._rng.random())]
        self._episode_step_count = 0
        return state, self._build_info(state)

    def step(self, action: int) -> tuple[int, float, bool, bool, Info]:
        """Take an action in the current state.

        Args:
            action: The index of an available action.

        Returns:
            The tuple `(next_state, reward, terminated, truncated, info)`.

        Raises:
            InputError: If `action` is out of range or unavailable, or if `reset` has not been
                called since the environment was created or the last episode terminated.
        """
        try:
            probabilities, outcomes = self._distribution_cache[self._state, action]  # type: ignore[index]
        except KeyError, TypeError:
            probabilities, outcomes = self._cache_distribution(action)
        uniform_sample = self._rng.random()
        state, reward, terminated = outcomes[
            sample_index(probabilities, uniform_sample) if len(probabilities) > 1 else 0
        ]
        self._episode_step_count += 1
        self.total_step_count += 1
        if self.total_step_count in self._phase_by_step:
            self._enter_phase(self._phase_by_step[self.total_step_count])
        self._state = None if terminated else state
        truncated = self._episode_step_count == self.max_steps and not terminated
        return state, reward, terminated, truncated, self._build_info(state)

    def _cache_distribution(self, action: object) -> OutcomeDistribution:
        """Validate `action`, then cache and return its outcomes in the current state.

        The outcomes are stored as lists, which index faster than arrays.
        """
        if (state := self._state) is None:
            raise InputError("call reset() before step(), and again after each episode")
        pair, table = (state, validate_action(self.world, state, action)), self.current_world.table
        columns = table.next_state[pair], table.reward[pair], table.terminated[pair]
        outcomes = list(zip(*(column.tolist() for column in columns), strict=True))
        distribution = self._distribution_cache[pair] = table.probability[pair].tolist(), outcomes
        return distribution

    def _build_info(self, state: int) -> Info:
        if self._action_masks is None:
            return {}
        return {"action_mask": self._action_masks[state].copy()}

    def get_action_mask(self, is_before_reset: bool) -> Any:
        """Return the mask of the actions that `action_space` may sample, or None for all actions.

        It is normally the current state's mask. Between episodes, or if `is_before_reset` and the
        episode has taken a step, it is the mask of the actions that every start state has, unless
        that mask is empty.
        """
        if self._action_masks is None:
            return None
        if self._state is None or (is_before_reset and self._episode_step_count):
            start_action_mask = self._action_masks[self._start_distribution[1]].min(axis=0)
            if start_action_mask.any():
                return start_action_mask
        return None if self._state is None else self._action_masks[self._state]

    @cached_property
    def observation_space(self) -> Discrete:
        """The `Discrete` space of the states."""
        return Discrete(self.n_states, seed=self._seed)

    @cached_property
    def action_space(self) -> MaskedActionSpace:
        """The `Discrete` space of the actions, whose `sample()` returns an available action."""
        return MaskedActionSpace(self, self._seed)

    @property
    def P(self) -> ToyTextTable:
        """The transition table of the current world.

        `P[state][action]` lists `(probability, next_state, reward, terminated)`.
        """
        if self._toy_text_table is None:
            self._toy_text_table = build_toy_text_table(self.current_world)
        return self._toy_text_table

    @property
    def initial_state_distrib(self) -> FloatArray:
        """A copy of the current world's start probabilities, indexed by state."""
        return self.current_world.start_probability.copy()

    @property
    def unwrapped(self) -> Self:
        """The environment itself, since it has no wrappers."""
        return self

    def close(self) -> None:
        """Do nothing. Programs written for Gymnasium call this method."""

    def __repr__(self) -> str:
        return f"<Env of {self.world!r}>"
