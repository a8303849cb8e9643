"""Creation, parsing and validation of policies.

A policy is an array of action probabilities indexed by [state, action]. An `action_mask` marks the
available actions. An unavailable action gets probability 0, whatever its value.
"""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from snaketd import validation
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.errors import InputError, create_unknown_name_error, quote_value
from snaketd.worlds.world import World

WILDCARD_PATTERN = "*"
RANDOM_CHOICE = "random"
MAX_PATTERN_COUNT = 100
MAX_LISTED_ACTION_COUNT = 6
PROBABILITY_SUM_TOLERANCE = 1e-6


def create_uniform_policy(world: World) -> FloatArray:
    return normalize_action_mask(world.action_mask)


def normalize_action_mask(action_mask: BoolArray) -> FloatArray:
    """Return the policy that is uniform over `action_mask`. An empty row stays all zeros."""
    return np.asarray(action_mask / np.maximum(action_mask.sum(axis=1, keepdims=True), 1))


def create_deterministic_policy(world: World, actions: IntArray) -> FloatArray:
    """Return the one-hot policy of `actions`. An action of -1 gives a row of zeros."""
    return np.asarray(actions[:, None] == np.arange(world.n_actions), float)


def find_greedy_actions(q: FloatArray, action_mask: BoolArray | bool = True) -> BoolArray:
    """Return the mask of the available actions that maximize `q`, even if the maximum is -∞."""
    q = np.where(action_mask, q, -np.inf)
    return np.asarray((q == q.max(axis=1, keepdims=True)) & action_mask)


def create_epsilon_greedy_policy(
    greedy_mask: BoolArray, epsilon: float, action_mask: BoolArray | bool = True
) -> FloatArray:
    """Return the policy that divides 1 - ε among `greedy_mask` and ε among `action_mask`."""
    uniform_policy = normalize_action_mask(np.ones_like(greedy_mask) & action_mask)
    return epsilon * uniform_policy + (1 - epsilon) * normalize_action_mask(greedy_mask)


def create_boltzmann_policy(
    q: FloatArray, temperature: float, action_mask: BoolArray | bool = True
) -> FloatArray:
    """Return the softmax of `q / temperature` over the available actions."""
    q = np.where(action_mask, q, -np.inf)
    with np.errstate(invalid="ignore", over="ignore"):
        exponentials = np.exp((q - q.max(axis=1, keepdims=True)) / temperature)
    weights = np.where(action_mask, np.where(find_greedy_actions(q), 1.0, exponentials), 0.0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def compute_expected_q(policy: FloatArray, q: FloatArray) -> FloatArray:
    """Return Σ π(a|s) Q(s,a) for each state, taking 0 × -∞ as 0."""
    return np.asarray(np.einsum("sa,sa->s", policy, np.where(policy > 0, q, 0.0)))


def parse_policy_mapping(world: World, choices: Mapping[Any, Any]) -> FloatArray:
    """Return the policy for a mapping from state names or glob patterns to choices.

    A choice is an action, a mapping from actions to probabilities, or "random". A state's own entry
    takes precedence, then the first matching pattern, and "*" last. A state with one available
    action needs no entry, and patterns skip it.
    """
    state_by_name = {name: state for state, name in enumerate(world.state_names)}
    policy, assigned_mask = create_uniform_policy(world), np.zeros(world.n_states, dtype=bool)
    patterns = []
    for key, choice in choices.items():
        name = str(key)
        if name not in state_by_name and any(char in name for char in "*?["):
            patterns.append((name, choice))
            continue
        state = state_by_name[name] if name in state_by_name else _parse_state(world, name)
        if assigned_mask[state]:
            raise InputError(f"state {quote_value(world.state_names[state])} is given twice")
        assigned_mask[state] = True
        _assign_choice(world, policy, [state], name, choice)
    if len(patterns) > MAX_PATTERN_COUNT:
        raise InputError(
            f"the policy has {len(patterns):,} patterns; "
            f"the limit is {MAX_PATTERN_COUNT}, so name the states instead"
        )
    assigned_mask |= ~world.decision_state_mask | (world.action_mask.sum(axis=1) == 1)
    for pattern, choice in sorted(patterns, key=lambda entry: entry[0] == WILDCARD_PATTERN):
        matching_states = [
            state for state, name in enumerate(world.state_names) if fnmatchcase(name, pattern)
        ]
        if not matching_states:
            example = quote_value(world.state_names[world.start_state])
            raise InputError(
                f"{quote_value(pattern)} matches no state; state names look like {example}"
            )
        unassigned_states = [state for state in matching_states if not assigned_mask[state]]
        _assign_choice(world, policy, unassigned_states, pattern, choice)
        assigned_mask[matching_states] = True
    if not assigned_mask.all():
        name = quote_value(world.state_names[int(assigned_mask.argmin())])
        raise InputError(f'state {name} is left out; add it, or "*" for all the rest')
    return validate_policy(world, policy)


def parse_policy_array(world: World, raw_policy: Any) -> FloatArray:
    """Return probabilities by [state, action] for a user's array, or raise InputError.

    `raw_policy` holds either one action index per state, or probabilities by [state, action].
    """
    state_count, action_count = world.n_states, world.n_actions
    try:
        array = np.array(raw_policy, dtype=float)
    except TypeError, ValueError:
        array = np.zeros(0)
    if array.shape == (state_count, action_count):
        return validate_policy(world, array)
    if array.shape != (state_count,):
        raise InputError(
            f"{world.name} needs {state_count} action numbers, "
            f"or {state_count} × {action_count} probabilities"
        )
    if (invalid_mask := world.decision_state_mask & ~np.isin(array, range(action_count))).any():
        name = quote_value(world.state_names[int(invalid_mask.argmax())])
        raise InputError(f"state {name} needs an action from 0 to {action_count - 1}")
    actions = np.where(world.decision_state_mask, array, 0).astype(int)
    return validate_policy(world, create_deterministic_policy(world, actions))


def validate_policy(world: World, policy: FloatArray) -> FloatArray:
    """Return a copy of `policy` that is normalized, and uniform in states that take no action.

    Raise InputError if any other state's row is not a distribution over its available actions.
    """
    policy = np.where(world.decision_state_mask[:, None], policy, create_uniform_policy(world))
    totals = policy.sum(axis=1)
    invalid_mask = ~(np.abs(totals - 1) <= PROBABILITY_SUM_TOLERANCE) | (policy < 0).any(axis=1)
    if invalid_mask.any():
        state = int(invalid_mask.argmax())
        problem_text = (
            "include one below 0" if policy[state].min() < 0 else f"sum to {totals[state]:.7g}"
        )
        name = quote_value(world.state_names[state])
        raise InputError(f"the probabilities in state {name} {problem_text}; they must sum to 1")
    if unavailable_pairs := np.argwhere((policy > 0) & ~world.action_mask)[:1].tolist():
        state, action = unavailable_pairs[0]
        raise InputError(
            f"state {quote_value(world.state_names[state])} has no action "
            f"{quote_value(world.action_names[action])}; "
            f"it has {_format_available_actions(world, state)}"
        )
    # Rows that already sum to 1 stay bit-identical, so that a saved run resumes exactly.
    return np.where(np.abs(totals - 1)[:, None] < 1e-12, policy, policy / totals[:, None])


def _assign_choice(
    world: World, policy: FloatArray, states: list[int], key: str, choice: object
) -> None:
    """Set the rows `states` of `policy` to `choice`: an action, or probabilities by action.

    The choice "random" leaves the rows unchanged, since they start uniform. An InputError names
    `key`, the state name or pattern that the choice was given for.
    """
    if isinstance(choice, str) and choice == RANDOM_CHOICE and choice not in world.action_names:
        return
    row = np.zeros(world.n_actions)
    try:
        if isinstance(choice, list | tuple | np.ndarray):
            raise InputError(
                'give one action, or probabilities such as { left = 0.5, right = "1/2" }'
            )
        probability_by_action = choice if isinstance(choice, Mapping) else {choice: 1}
        for action, value in probability_by_action.items():
            probability = value.item() if isinstance(value, np.generic) else value
            row[_parse_action(world, str(action))] += validation.validate_probability(
                "a probability", probability
            )
    except InputError as error:
        raise InputError(f"at {quote_value(key)}: {error}") from None
    policy[states] = row


def _parse_state(world: World, name: str) -> int:
    try:
        return world.parse_state(name)
    except InputError:
        raise create_unknown_name_error("state", name, world.state_names) from None


def _parse_action(world: World, name: str) -> int:
    try:
        return world.parse_action(name)
    except InputError:
        raise create_unknown_name_error("action", name, world.action_names) from None


def _format_available_actions(world: World, state: int) -> str:
    actions = np.flatnonzero(world.action_mask[state])
    names = [quote_value(world.action_names[action]) for action in actions]
    if len(names) > MAX_LISTED_ACTION_COUNT:
        names = [*names[:3], "...", names[-1]]
    return ", ".join(names)
