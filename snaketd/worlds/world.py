"""`World`: a finite MDP whose outcome table is sampled for training and summed for solving."""

import hashlib
import json
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.errors import InputError, quote_value
from snaketd.notebook_display import Displayable
from snaketd.worlds.graph import find_reachable
from snaketd.worlds.spec import OutcomeTable, TransitionEvent, WorldSpec, WorldTransition

__all__ = ["World", "WorldTransition"]


@dataclass(frozen=True, eq=False)
class World(Displayable):
    """A finite Markov decision process, whose states and actions are indices from 0.

    A decision state is a state in which an action can ever be taken. Terminal states and
    unreachable ones, such as walls, are not decision states. Derived arrays are cached and must not
    be modified.

    Attributes:
        name: The display name.
        description: A short description for display, which may be empty.
        gamma: The default discount factor, from 0 to 1.
        spec: The definition from which the outcome table is built.
        source: The argument of `load_world` that loads this world again, or "" if there is none.
        time_limit: The step limit of the world's own environment, or 0 for none.
    """

    name: str
    description: str
    gamma: float
    spec: WorldSpec
    source: str = ""
    time_limit: int = 0

    def __repr__(self) -> str:
        summary = f"{self.n_states:,} states, {self.n_actions:,} actions, gamma {self.gamma:g}"
        return f"<World {quote_value(self.name)}: {summary}>"

    @cached_property
    def table(self) -> OutcomeTable:
        """The dynamics, as arrays indexed by [state, action, outcome]."""
        return self.spec.build_table()

    @cached_property
    def start_probability(self) -> FloatArray:
        """The start distribution, indexed by state."""
        return self.spec.compute_start_probability()

    @property
    def start_state(self) -> int:
        """The most probable start state."""
        return int(self.start_probability.argmax())

    @property
    def n_states(self) -> int:
        """The number of states, including terminal and unreachable ones."""
        return len(self.start_probability)

    @property
    def is_small(self) -> bool:
        """Whether the world is small enough to solve in a few milliseconds."""
        return self.n_states <= 1000

    @property
    def n_actions(self) -> int:
        """The number of actions, including those that only some states have."""
        return len(self.action_names)

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        """The name of each action, by index."""
        return self.spec.action_names

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        """The label of each state, by index."""
        return tuple(map(self.spec.format_state, range(self.n_states)))

    @cached_property
    def action_mask(self) -> BoolArray:
        """The mask of the available actions, by [state, action].

        A state in which no action is ever taken has a row of True.
        """
        non_decision_mask = ~self._any_phase_decision_mask
        return np.asarray(self.table.probability.any(axis=2) | non_decision_mask[:, None])

    @cached_property
    def has_unavailable_actions(self) -> bool:
        """Whether some action is unavailable in a reachable nonterminal state."""
        return not self.action_mask.all()

    @cached_property
    def is_continuing(self) -> bool:
        """Whether no episode can terminate under any policy."""
        return not self.termination_probability[self.decision_state_mask].any()

    @cached_property
    def scheduled_changes(self) -> tuple[tuple[int, World], ...]:
        """The (training step, world) pairs at which a world of the same size replaces this one."""
        changes = self.spec.get_scheduled_changes()
        return tuple((step, replace(self, spec=spec, source="")) for step, spec in changes)

    @property
    def phases(self) -> tuple[World, ...]:
        """This world, followed by the world of each scheduled change."""
        return self, *(world for _, world in self.scheduled_changes)

    @property
    def max_outcome_count(self) -> int:
        """The largest number of outcome slots per action, before or after any scheduled change."""
        return max(int(phase.table.probability.shape[2]) for phase in self.phases)

    def get_phase_at_step(self, step_count: int) -> World:
        """Return the world that is in effect after `step_count` training steps."""
        return next(
            (world for step, world in reversed(self.scheduled_changes) if step <= step_count), self
        )

    @cached_property
    def continuation_probability(self) -> FloatArray:
        """`table.probability`, with 0 for the outcomes that terminate the episode."""
        return np.where(self.table.terminated, 0.0, self.table.probability)

    @cached_property
    def termination_probability(self) -> FloatArray:
        """The probability that a step terminates the episode, by [state, action]."""
        return np.asarray((self.table.probability - self.continuation_probability).sum(axis=2))

    @cached_property
    def expected_reward(self) -> FloatArray:
        """The expected reward, by [state, action]."""
        return np.asarray((self.table.probability * self.table.reward).sum(axis=2))

    @cached_property
    def expected_abs_reward(self) -> FloatArray:
        """The expected absolute reward, by [state, action]. It is 0 only if every reward is 0."""
        return np.asarray((self.table.probability * np.abs(self.table.reward)).sum(axis=2))

    def find_edges(self, pair_mask: BoolArray) -> tuple[IntArray, IntArray]:
        """Return the source and target states of the nonterminal transitions, as two arrays.

        Only the actions of `pair_mask`, which is indexed by [state, action], are included.
        """
        edge_mask = (self.continuation_probability > 0) & pair_mask[:, :, None]
        return np.nonzero(edge_mask)[0], self.table.next_state[edge_mask]

    @cached_property
    def decision_state_mask(self) -> BoolArray:
        """The mask of the states in which an action can ever be taken."""
        pair_mask = np.ones((self.n_states, self.n_actions), dtype=bool)
        return find_reachable(self.start_probability > 0, *self.find_edges(pair_mask))

    @property
    def _any_phase_decision_mask(self) -> BoolArray:
        return np.asarray(np.any([phase.decision_state_mask for phase in self.phases], axis=0))

    @cached_property
    def terminal(self) -> BoolArray:
        """The mask of the terminal states: episodes end in them, and no action is taken there."""
        terminal_mask = np.zeros(self.n_states, dtype=bool)
        for phase in self.phases:
            outcome_mask = phase.possible_outcome_mask & phase.table.terminated
            terminal_mask[phase.table.next_state[outcome_mask]] = True
        return terminal_mask & ~self._any_phase_decision_mask

    def mask_state_values(self, values: FloatArray) -> FloatArray:
        """Return a copy of `values` with 0 in terminal states and NaN in unreachable ones."""
        masked_values = values.astype(float)
        masked_values[~self.decision_state_mask] = np.nan
        masked_values[self.terminal] = 0
        return masked_values

    @cached_property
    def possible_outcome_mask(self) -> BoolArray:
        """The mask of the outcomes that can occur in an episode, by [state, action, outcome]."""
        return (self.table.probability > 0) & self.decision_state_mask[:, None, None]

    @cached_property
    def distinct_rewards(self) -> FloatArray:
        """The rewards that can occur in an episode, in ascending order."""
        return np.unique(self.table.reward[self.possible_outcome_mask])

    @cached_property
    def decimals(self) -> int:
        """The number of decimal places for displaying values, based on the reward scale."""
        nonzero_reward_mask = self.possible_outcome_mask & (self.table.reward != 0)
        probabilities = self.table.probability * nonzero_reward_mask
        abs_rewards = (probabilities * np.abs(self.table.reward)).sum(axis=2)
        reward_probabilities = probabilities.sum(axis=2)
        # Use each action's mean, since a single noisy reward may be arbitrarily close to 0.
        mean_abs_rewards = abs_rewards[abs_rewards > 0] / reward_probabilities[abs_rewards > 0]
        if not len(mean_abs_rewards):
            return 2
        magnitude = math.floor(round(math.log10(mean_abs_rewards.min()), 9))
        return max(0, (3 if 0 in self.distinct_rewards else 2) - magnitude)

    def get_transition(self, state: int, action: int, outcome_index: int) -> WorldTransition:
        """Return the transition at `table[state, action, outcome_index]`."""
        table, index = self.table, (state, action, outcome_index)
        return WorldTransition(
            *index,
            float(table.reward[index]),
            int(table.next_state[index]),
            bool(table.terminated[index]),
        )

    def get_transitions(self, state: int, action: int) -> list[WorldTransition]:
        """Return the transitions of `action` in `state` that have a positive probability."""
        outcome_indices = np.flatnonzero(self.table.probability[state, action]).tolist()
        return [
            self.get_transition(state, action, outcome_index) for outcome_index in outcome_indices
        ]

    def sample_transition(self, state: int, action: int, uniform_sample: float) -> WorldTransition:
        """Return the transition that `uniform_sample`, a random number in [0, 1), selects."""
        outcome_index = sample_index(self.table.probability[state, action].tolist(), uniform_sample)
        return self.get_transition(state, action, outcome_index)

    def sample_start_state(self, uniform_sample: float) -> int:
        """Return the start state that `uniform_sample`, a random number in [0, 1), selects."""
        return sample_index(self.start_probability.tolist(), uniform_sample)

    def get_landing_state(self, transition: WorldTransition) -> int:
        """Return the state that `transition` reaches before any snake, ladder or fall."""
        index = transition.state, transition.action, transition.outcome_index
        return int(self.table.landing_state[index])

    def get_event(self, transition: WorldTransition) -> TransitionEvent:
        """Return the event of `transition`, such as a fall or a ladder, or an empty event."""
        return self.spec.get_event(transition, self.get_landing_state(transition))

    def format_landing(self, transition: WorldTransition) -> str:
        """Return a short phrase for where `transition` lands, such as "the cliff"."""
        return self.spec.format_landing(transition, self.get_landing_state(transition))

    def parse_state(self, text: str) -> int:
        """Return the index of a state.

        Args:
            text: The state's index, or its label as in `state_names`.

        Raises:
            InputError: If `text` names no state.
        """
        return self.spec.parse_state(text)

    def parse_action(self, text: str) -> int:
        """Return the index of an action.

        Args:
            text: The action's name or index. Case matters only if it distinguishes two names.

        Raises:
            InputError: If `text` names no action.
        """
        name, names = text.strip(), self.action_names
        if name in names:
            return names.index(name)
        lowercase_names = [action_name.lower() for action_name in names]
        if name.lower() in lowercase_names:
            return lowercase_names.index(name.lower())
        if name.isdecimal() and len(name) < 5 and int(name) < self.n_actions:
            return int(name)
        choices = ", ".join(f"{index} ({action_name})" for index, action_name in enumerate(names))
        raise InputError(f"action must be one of {choices}, not {quote_value(text)}")

    @cached_property
    def hazard_mask(self) -> BoolArray:
        """The mask of the possible outcomes that hit a hazard, such as a snake, cliff or hole."""
        return self.spec.compute_hazard_mask(self.table) & self.possible_outcome_mask

    def to_dict(self) -> dict[str, Any]:
        """Return the whole world as the keys of a world file."""
        time_limit_entry = {"time_limit": self.time_limit} if self.time_limit else {}
        return {
            "name": self.name,
            "description": self.description,
            "gamma": self.gamma,
            **time_limit_entry,
            **self.spec.to_dict(),
        }

    @cached_property
    def fingerprint(self) -> str:
        """A hash of `gamma` and `spec`, which ignores the name, description and time limit."""
        content = json.dumps([self.gamma, self.spec.to_dict()])
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def sample_index(probabilities: list[float], uniform_sample: float) -> int:
    """Return the index whose interval of the cumulative distribution contains `uniform_sample`.

    If rounding leaves the total below the sample, return the last index with a positive
    probability.
    """
    last_nonzero_index = 0
    for index, probability in enumerate(probabilities):
        if probability > 0:
            last_nonzero_index = index
            uniform_sample -= probability
            if uniform_sample < 0:
                break
    return last_nonzero_index
