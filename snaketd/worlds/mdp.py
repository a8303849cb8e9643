"""A world of named states, each with its own actions."""

from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from snaketd import validation
from snaketd.array_types import FloatArray
from snaketd.errors import InputError, create_unknown_name_error, quote_value
from snaketd.worlds.spec import (
    MAX_STATES,
    Outcome,
    OutcomeTable,
    WorldSpec,
    build_outcome_table,
    validate_table_size,
)

OUTCOME_KEYS = ("p", "to", "reward", "ends")
FAST_PATH_KEYS = {"p", "to", "reward"}
NUMBER_TYPES = (float, int)
OUTCOME_EXAMPLE = '{ p = 0.5, to = "name", reward = 1 }'
MAX_NAME_LENGTH = 100

OutcomesByAction = dict[int, list[Outcome]]  # one state's available actions


@dataclass(frozen=True)
class MdpSpec(WorldSpec):
    """A general MDP with named states and actions. A state without actions is terminal."""

    world_type = "mdp"
    key_comments = {
        **validation.COMMON_COMMENTS,
        "kind": "a state with no actions ends the episode",
        "layout": "[row, column]",
    }
    section_keys = ("states",)

    state_names: tuple[str, ...]
    actions: tuple[str, ...]
    outcomes_by_state: tuple[OutcomesByAction, ...]  # empty for a terminal state
    start: Mapping[int, float]  # the probability of each start state
    layout: Mapping[int, tuple[int, int]]  # (row, column); it may leave out any or all states

    @classmethod
    def is_implied_by(cls, config: Mapping[str, Any]) -> bool:
        return "states" in config

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        validation.validate_keys(
            config, [*validation.COMMON_KEYS, "start", "actions", "states", "layout"]
        )
        states = validation.validate_dict("states", config.get("states", {}), "[states.NAME]")
        validate_table_size(len(states), 1, 1)
        for name, raw_actions in states.items():
            validation.validate_dict(f"state {quote_value(name)}", raw_actions, "[states.NAME]")
        if not any(states.values()):
            raise InputError('no state has an action; under [states.a], write go = { to = "b" }')
        _validate_action_count(states)
        parser = _MdpParser(states, config.get("actions", []))
        outcomes_by_state = tuple(map(parser.parse_actions, states))
        max_outcome_count = max(
            len(outcomes)
            for outcomes_by_action in outcomes_by_state
            for outcomes in outcomes_by_action.values()
        )
        validate_table_size(len(states), len(parser.action_by_name), max_outcome_count)
        start = parser.parse_start(config.get("start"))
        layout = parser.parse_layout(config.get("layout", {}))
        return cls(tuple(states), tuple(parser.action_by_name), outcomes_by_state, start, layout)

    def to_dict(self) -> dict[str, Any]:
        names = self.state_names
        config: dict[str, Any] = {"kind": self.world_type}
        if self.start != _create_uniform_start(self.outcomes_by_state):
            start = {names[state]: probability for state, probability in self.start.items()}
            config["start"] = next(iter(start)) if len(start) == 1 else start
        action_order = dict.fromkeys(
            action for outcomes_by_action in self.outcomes_by_state for action in outcomes_by_action
        )
        if list(action_order) != list(range(len(self.actions))):
            config["actions"] = list(self.actions)
        config["states"] = {
            name: {
                self.actions[action]: self._serialize_outcomes(outcomes)
                for action, outcomes in outcomes_by_action.items()
            }
            for name, outcomes_by_action in zip(names, self.outcomes_by_state, strict=True)
        }
        if self.layout:
            config["layout"] = {
                names[state]: list(position) for state, position in self.layout.items()
            }
        return config

    def _serialize_outcomes(self, outcomes: list[Outcome]) -> object:
        """Return `outcomes` as world file entries, omitting keys that have their default value.

        The result is a list of dicts, or one dict for a single outcome.
        """
        entries = []
        for probability, next_state, reward, terminated in outcomes:
            entry: dict[str, object] = {"p": probability} if probability != 1 else {}
            entry["to"] = self.state_names[next_state]
            if reward:
                entry["reward"] = reward
            if terminated and self.outcomes_by_state[next_state]:
                entry["ends"] = True
            entries.append(entry)
        return entries if len(entries) > 1 else entries[0]

    def build_table(self) -> OutcomeTable:
        return build_outcome_table(self.outcomes_by_state, len(self.actions))

    def compute_start_probability(self) -> FloatArray:
        probabilities = np.zeros(len(self.state_names))
        probabilities[list(self.start)] = list(self.start.values())
        return probabilities

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.actions

    def explain_nontermination(self) -> str:
        start_name = quote_value(self.state_names[next(iter(self.start))])
        for name, outcomes_by_action in zip(self.state_names, self.outcomes_by_state, strict=True):
            if not outcomes_by_action:
                return f"no path leads from {start_name} to {quote_value(name)}"
        return f"no path leads from {start_name} to a state without actions"

    def format_state(self, state: int) -> str:
        return self.state_names[state]

    @cached_property
    def _state_by_name(self) -> dict[str, int]:
        return {name: state for state, name in enumerate(self.state_names)}

    def parse_state(self, text: str) -> int:
        return validation.parse_name("state", text, self._state_by_name)


def _validate_action_count(states: Mapping[str, Mapping[str, Any]]) -> None:
    """Raise InputError if the outcome table of `states` would be too large.

    The table has a column for every action name in every state, so the message suggests sharing
    action names if most are specific to a few states.
    """
    action_count = len({action for raw_actions in states.values() for action in raw_actions})
    try:
        max_outcome_count = max(
            len(raw_outcomes) if isinstance(raw_outcomes, list) else 1
            for raw_actions in states.values()
            for raw_outcomes in raw_actions.values()
        )
        validate_table_size(len(states), action_count, max_outcome_count)
    except InputError as error:
        if action_count <= 2 * max(map(len, states.values())):
            raise
        raise InputError(f"{error}; let the states share their actions' names") from None


def _create_uniform_start(actions_by_state: Iterable[Sized]) -> dict[int, float]:
    """Return the uniform distribution over the states that have an action."""
    states = [state for state, actions in enumerate(actions_by_state) if len(actions)]
    return dict.fromkeys(states, 1 / len(states))


class _MdpParser:
    """A parser that converts a file's names to indices. Errors name the state and the action."""

    def __init__(self, states: Mapping[str, Mapping[str, Any]], action_order: object) -> None:
        self.states = states
        self.state_by_name = {
            _validate_name("a state", name): state for state, name in enumerate(states)
        }
        self.action_by_name: dict[str, int] = {}
        for name in validation.validate_list("actions", action_order, '["wait", "search"]'):
            self._register_action(_validate_name("an action", name))

    def _register_action(self, name: str) -> int:
        """Return the index of the action `name`, assigning the next index if it is new."""
        if name not in self.action_by_name:
            self.action_by_name[_validate_name("an action", name)] = len(self.action_by_name)
        return self.action_by_name[name]

    def _get_state_index(self, name: object) -> int:
        if isinstance(name, bool) or not isinstance(name, str | int):
            raise InputError(f"a state's name must be text in quotes, not {quote_value(name)}")
        if str(name) not in self.state_by_name:
            raise create_unknown_name_error("state", name, self.state_by_name)
        return self.state_by_name[str(name)]

    def parse_actions(self, state_name: str) -> OutcomesByAction:
        outcomes_by_action = {}
        for action, raw_outcomes in self.states[state_name].items():
            try:
                entries = raw_outcomes if isinstance(raw_outcomes, list) else [raw_outcomes]
                outcomes = [self._parse_outcome(outcome) for outcome in entries]
                validation.validate_distribution([outcome[0] for outcome in outcomes])
                outcomes_by_action[self._register_action(action)] = outcomes
            except InputError as error:
                location = f"state {quote_value(state_name)}, action {quote_value(action)}"
                raise InputError(f"{location}: {error}") from None
        return outcomes_by_action

    def _parse_outcome(self, outcome: object) -> Outcome:
        if isinstance(outcome, dict) and (fast_outcome := self._parse_outcome_fast(outcome)):
            return fast_outcome
        if not isinstance(outcome, dict):
            raise InputError(f"an outcome is written {OUTCOME_EXAMPLE}, not {quote_value(outcome)}")
        validation.validate_keys(outcome, OUTCOME_KEYS)
        if "to" not in outcome:
            raise InputError(f"an outcome needs the state it leads to: {OUTCOME_EXAMPLE}")
        next_state = self._get_state_index(outcome["to"])
        terminated = validation.validate_bool("ends", outcome.get("ends", False))
        probability = validation.validate_probability("p", outcome.get("p", 1.0))
        reward = validation.validate_float("reward", outcome.get("reward", 0.0))
        return probability, next_state, reward, terminated or not self.states[str(outcome["to"])]

    def _parse_outcome_fast(self, outcome: dict[str, Any]) -> Outcome | None:
        """Parse a valid outcome in the common form, or return None.

        This fast path matters because a large file has 100,000 outcomes.
        """
        probability, name, reward = outcome.get("p", 1), outcome.get("to"), outcome.get("reward", 0)
        if (
            outcome.keys() <= FAST_PATH_KEYS
            and type(name) is str
            and name in self.state_by_name
            and type(probability) in NUMBER_TYPES
            and type(reward) in NUMBER_TYPES
            and 0 <= probability <= 1
            and abs(reward) <= validation.MAX_ABS_REWARD
        ):
            terminated = not self.states[name]
            return float(probability), self.state_by_name[name], float(reward), terminated
        return None

    def parse_start(self, raw_start: object) -> dict[int, float]:
        """Return the probability of each start state, by state index.

        `raw_start` is a state name, a table of probabilities by name, or None for a uniform
        distribution over the nonterminal states.
        """
        if raw_start is None:
            return _create_uniform_start(self.states.values())
        if isinstance(raw_start, list):
            raise InputError('start is written "a" or { a = 0.5, b = 0.5 }, not as a list')
        start = {}
        entries = raw_start.items() if isinstance(raw_start, dict) else [(raw_start, 1)]
        try:
            for name, raw_probability in entries:
                state = self._get_state_index(name)
                probability = validation.validate_probability(quote_value(name), raw_probability)
                if probability and not self.states[str(name)]:
                    raise InputError(f"state {quote_value(name)} has no actions")
                if probability:
                    start[state] = probability
            validation.validate_distribution(list(start.values()))
        except InputError as error:
            raise InputError(f"start: {error}") from None
        return start

    def parse_layout(self, raw_layout: object) -> dict[int, tuple[int, int]]:
        """Return the diagram position (row, column) of each state that `raw_layout` names.

        Raise InputError if a position is invalid or given to two states.
        """
        layout: dict[int, tuple[int, int]] = {}
        name_by_position: dict[tuple[int, int], str] = {}
        for name, pair in validation.validate_dict("layout", raw_layout, "[layout]").items():
            try:
                state = self._get_state_index(name)
                if not isinstance(pair, list) or len(pair) != 2:
                    raise InputError(f"a position must be [row, column], not {quote_value(pair)}")
                row = validation.validate_int("the row", pair[0], 0, MAX_STATES - 1)
                position = row, validation.validate_int("the column", pair[1], 0, MAX_STATES - 1)
                if position in name_by_position:
                    raise InputError(
                        f"{quote_value(name_by_position[position])} is at {list(position)} already"
                    )
            except InputError as error:
                raise InputError(f"layout of {quote_value(name)}: {error}") from None
            layout[state], name_by_position[position] = position, name
        return layout


def _validate_name(label: str, value: object) -> str:
    name = validation.validate_str(f"the name of {label}", value, MAX_NAME_LENGTH)
    if not (name.strip() and name.isprintable()):
        raise InputError(f"the name of {label} must be printable text, not {quote_value(name)}")
    return name
