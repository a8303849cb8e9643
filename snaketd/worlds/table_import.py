"""The conversion to a world of a table `P[state][action]`, or of pymdptoolbox's arrays.

scipy is imported lazily, because it is slow to load and every command imports this whole package.
"""

from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np
lazy from scipy import sparse

from snaketd import validation
from snaketd.array_types import FloatArray
from snaketd.errors import InputError, create_unknown_name_error, quote_value
from snaketd.worlds.mdp import MAX_NAME_LENGTH
from snaketd.worlds.spec import validate_table_size
from snaketd.worlds.world import World
from snaketd.worlds.world_file import create_world

OUTCOME_FORMAT = "(probability, next_state, reward, terminated)"

StateConfigs = dict[str, dict[str, list[dict[str, Any]]]]  # as under [states] in a world file


def convert_table_to_world(raw_table: Any, gamma: float, start: Any, name: str) -> World:
    """Return an `MdpSpec` world for `raw_table`. See `snaketd.from_table` for the formats."""
    rows = _to_mapping("P", raw_table)
    table = {state: _to_mapping(f"P[{quote_value(state)}]", row) for state, row in rows.items()}
    validate_table_size(len(table), 1, 1)
    if not any(table.values()):
        raise InputError(f"P has no actions; P[state][action] lists {OUTCOME_FORMAT}")
    state_names = _LabelMap(table)
    action_names = _LabelMap(action for row in table.values() for action in row)
    states: StateConfigs = {name: {} for name in state_names.values()}
    for state, row in table.items():
        for action, raw_outcomes in row.items():
            try:
                if outcomes := _parse_outcomes(raw_outcomes, state_names):
                    states[state_names[state]][action_names[action]] = outcomes
            except InputError as error:
                raise InputError(
                    f"state {quote_value(state_names[state])}, "
                    f"action {quote_value(action_names[action])}: {error}"
                ) from None
    # Parsing may have added terminal states that have no row.
    states = {name: states.get(name, {}) for name in state_names.values()}
    start_probability = _parse_start(start, state_names, len(table))
    _mark_absorbing_states_terminal(states, start_probability)
    config = {
        "kind": "mdp",
        "gamma": _to_builtin_number(gamma),
        "actions": list(action_names.values()),
    }
    return create_world({**config, "start": start_probability, "states": states}, name)


class _LabelMap(dict[Hashable, str]):
    """A mapping from arbitrary hashable names to distinct printable labels.

    Names keep their order of appearance, except that the integers 0 to n-1 are sorted.
    """

    def __init__(self, names: Iterable[Hashable]) -> None:
        unique_names: list[Any] = list(dict.fromkeys(names))
        self._used_labels: set[str] = set()
        if set(unique_names) == set(range(len(unique_names))):
            unique_names.sort()
        for name in unique_names:
            self.add(name)

    def add(self, name: Hashable) -> None:
        """Assign `name` a label, which is escaped, shortened or numbered if necessary."""
        text = _format_name(name)
        if not (text.strip() and text.isprintable()):
            text = ascii(text)
        if len(text) > MAX_NAME_LENGTH or text in self._used_labels:
            text = f"{text[: MAX_NAME_LENGTH - 20]} #{len(self)}"
        while text in self._used_labels:
            text += "'"
        self[name] = text
        self._used_labels.add(text)

    def has_name(self, name: object) -> bool:
        return _is_hashable(name) and name in self

    def get_label(self, name: Any) -> str:
        """Return the label of the state `name`, or raise an InputError that suggests a name."""
        if self.has_name(name):
            return self[name]
        for existing_name, text in self.items():
            if text == _format_name(name):
                raise InputError(
                    f"unknown state {quote_value(name)}; P calls it {quote_value(existing_name)}"
                )
        raise create_unknown_name_error("state", _to_builtin(name), self.values())


def _to_builtin(value: object) -> Any:
    """Convert a numpy scalar to a Python one, and return any other value unchanged."""
    return value.item() if isinstance(value, np.generic) else value


def _format_name(name: object) -> str:
    if isinstance(name, tuple):
        return f"({','.join(map(_format_name, name))})"
    return str(name.name if isinstance(name, Enum) else _to_builtin(name))


def _to_mapping(name: str, value: object) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    return dict(enumerate(_to_list(name, value, "a dict or a list")))


def _to_list(name: str, value: object, expected_format: str) -> list[Any]:
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return list(value)
    if value is None:
        return []
    raise InputError(f"{name} must be {expected_format}, not {quote_value(value)}")


def _to_builtin_number(value: object) -> object:
    """Convert a number to an int or a float. Other values are left for validation to reject."""
    value = _to_builtin(value)
    return float(value) if isinstance(value, Fraction | Decimal) else value


def _parse_outcomes(raw_outcomes: object, names: _LabelMap) -> list[dict[str, Any]]:
    """Validate one action's outcome tuples, and return them as world file entries.

    The next state of a terminating outcome is added to `names` if it is new.
    """
    outcomes: list[dict[str, Any]] = []
    for outcome in _to_list("the outcomes", raw_outcomes, f"a list of {OUTCOME_FORMAT}"):
        if not isinstance(outcome, list | tuple | np.ndarray) or len(outcome) != 4:
            raise InputError(
                f"the outcomes are a list of {OUTCOME_FORMAT}, not of {quote_value(outcome)}"
            )
        probability, next_state, reward, terminated = outcome
        if not isinstance(_to_builtin(terminated), int | float) or terminated not in (0, 1):
            raise InputError(f"terminated must be True or False, not {quote_value(terminated)}")
        if terminated and _is_hashable(next_state) and next_state not in names:
            names.add(next_state)  # a terminal state needs no row of its own
        outcomes.append(
            {
                "p": validation.validate_probability(
                    "a probability", _to_builtin_number(probability)
                ),
                "to": names.get_label(next_state),
                "reward": validation.validate_float("the reward", _to_builtin_number(reward)),
                "ends": bool(terminated),
            }
        )
    probabilities = _renormalize([entry["p"] for entry in outcomes])
    for outcome, probability in zip(outcomes, probabilities, strict=True):
        outcome["p"] = probability
    if outcomes:
        validation.validate_distribution(probabilities)
    return outcomes


def _is_hashable(name: object) -> bool:
    try:
        hash(name)
    except TypeError:  # a list, or a tuple that holds one
        return False
    return True


def _renormalize(probabilities: list[float]) -> list[float]:
    """Return `probabilities`, rescaled to sum to 1 if the error is within float32 rounding."""
    total = sum(probabilities)
    if 1e-12 < abs(total - 1) < validation.FLOAT32_TOLERANCE:
        return [probability / total for probability in probabilities]
    return probabilities


def _parse_start(start: Any, names: _LabelMap, n_states: int) -> dict[str, float] | None:
    """Return the start probabilities by state label, or None if `start` is None.

    `start` is a state, a mapping from states to probabilities, or a sequence of `n_states`
    probabilities.
    """
    if start is None:
        return None
    if isinstance(start, list | tuple | np.ndarray) and not names.has_name(start):
        probabilities = _to_list("start", start, "a state or a list of probabilities")
        if len(probabilities) != n_states:
            accepted_formats = f"a state of P, or {n_states:,} probabilities"
            raise InputError(f"start must be {accepted_formats}, not {quote_value(start)}")
        start = dict(zip(names, probabilities, strict=False))
    if not isinstance(start, Mapping):
        start = {start: 1} if _is_hashable(start) else {}
    try:
        probabilities = [
            validation.validate_probability("a probability", _to_builtin_number(probability))
            for probability in start.values()
        ]
        return dict(zip(map(names.get_label, start), _renormalize(probabilities), strict=True))
    except InputError as error:
        raise InputError(f"start: {error}") from None


def _mark_absorbing_states_terminal(
    states: StateConfigs, start: Mapping[str, float] | None
) -> None:
    """Make each zero-reward absorbing state terminal, by removing its actions from `states`.

    If such a state is a start state, or all states are absorbing, its actions are kept and made to
    terminate the episode instead.
    """
    absorbing_names = [name for name, actions in states.items() if _is_absorbing(name, actions)]
    for name in absorbing_names:
        if (start and start.get(name)) or len(absorbing_names) == len(states):
            for outcomes in states[name].values():
                outcomes[:] = [{"to": name, "ends": True}]
        else:
            states[name] = {}


def _is_absorbing(name: str, actions: Mapping[str, list[dict[str, Any]]]) -> bool:
    """Return whether every action stays in the state `name` with reward 0."""
    return all(
        outcome["to"] == name and outcome["reward"] == 0
        for outcomes in actions.values()
        for outcome in outcomes
        if outcome["p"]
    )


def convert_arrays_to_world(probabilities: Any, rewards: Any, gamma: float, start: Any) -> World:
    """Return a world for pymdptoolbox's arrays. See `snaketd.from_arrays` for the formats."""
    matrices = _parse_matrices("P", probabilities)
    n_states, n_actions = matrices[0].shape[0], len(matrices)
    max_outcome_count = max(int(np.diff(matrix.indptr).max()) for matrix in matrices)
    validate_table_size(n_states, n_actions, max_outcome_count)
    table: list[list[list[Any]]] = [[[] for _ in matrices] for _ in range(n_states)]
    transition_matrices = [matrix.tocoo() for matrix in matrices]
    rewards_by_action = _parse_rewards(rewards, transition_matrices)
    for action, matrix in enumerate(transition_matrices):
        columns = matrix.row, matrix.data, matrix.col, rewards_by_action[action]
        for state, *outcome in zip(*(column.tolist() for column in columns), strict=True):
            table[state][action].append((*outcome, False))
    return convert_table_to_world(table, gamma, start, "arrays")


def _to_numeric_matrix(matrix: Any) -> Any:
    return matrix if sparse.issparse(matrix) else np.asarray(matrix, dtype=float)


def _parse_matrices(name: str, raw_matrices: Any) -> list[Any]:
    """Return one square CSR matrix for each action, without duplicate or zero entries."""
    expected_format = "one [state, next] matrix of numbers for each action"
    if sparse.issparse(raw_matrices):
        raise InputError(f"{name} must be a list with {expected_format}")
    try:
        matrices = [
            sparse.csr_array(_to_numeric_matrix(raw_matrix), copy=True)
            for raw_matrix in raw_matrices
        ]
    except ValueError, TypeError:
        raise InputError(f"{name} must be {expected_format}") from None
    shapes = {matrix.shape for matrix in matrices}
    if not shapes or shapes != {(matrices[0].shape[0] or 1,) * 2}:
        shape_text = " and ".join(map(str, sorted(shapes)[:2])) or "none"
        raise InputError(
            f"{name} must be {expected_format}, square and of one size; found {shape_text}"
        )
    for matrix in matrices:
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrices


def _parse_rewards(raw_rewards: Any, transition_matrices: list[Any]) -> list[FloatArray]:
    """Return for each action the rewards of the stored entries of its COO transition matrix."""
    n_states, n_actions = transition_matrices[0].shape[0], len(transition_matrices)
    expected_shapes = (
        f"({n_states}, {n_actions}), ({n_states},) or ({n_actions}, {n_states}, {n_states})"
    )
    try:
        if sparse.issparse(raw_rewards) or isinstance(raw_rewards, np.matrix):
            raw_rewards = sparse.coo_array(_to_numeric_matrix(raw_rewards)).toarray()
        is_per_transition = np.ndim(raw_rewards[0]) == 2
        dense_rewards = np.asarray([] if is_per_transition else raw_rewards, dtype=float)
    except ValueError, TypeError, LookupError:
        raise InputError(f"R must be numbers in the shape {expected_shapes}") from None
    if is_per_transition:
        matrices = _parse_matrices("R", raw_rewards)
        shape = (len(matrices), *matrices[0].shape)
        if shape == (n_actions, n_states, n_states):
            return [
                reward_matrix[matrix.row, matrix.col] if matrix.nnz else np.zeros(0)
                for reward_matrix, matrix in zip(matrices, transition_matrices, strict=True)
            ]
    elif (shape := dense_rewards.shape) in ((n_states, n_actions), (n_states,)):
        reward_array = np.broadcast_to(dense_rewards.reshape(n_states, -1), (n_states, n_actions))
        return [
            reward_array[matrix.row, action] for action, matrix in enumerate(transition_matrices)
        ]
    raise InputError(f"R must have the shape {expected_shapes}, not {shape}")
