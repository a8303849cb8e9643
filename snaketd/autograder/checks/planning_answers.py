"""Telling the values from the policy in what a planner returns, whatever their order and form."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from snaketd.array_types import BoolArray, FloatArray
from snaketd.autograder.checks.planning_problems import N_ACTIONS, N_STATES, PLAYED


class Answer(NamedTuple):
    """Its rows are those of the states in PLAYED."""

    values: FloatArray | None
    actions: BoolArray | None  # those that its policy may take


def read_answer(result: Any) -> Answer:
    several = isinstance(result, tuple | list) and len(result) < N_STATES
    if isinstance(result, dict) and all(isinstance(key, str) for key in result):
        result, several = list(result.values()), True
    arrays = [each for each in map(_by_state, result if several else [result]) if each is not None]
    # Values left at 0 look like a policy too, so a policy that does something is preferred.
    policies = sorted(filter(_is_policy, arrays), key=lambda each: not each.any())
    rest = [each for each in arrays if not policies or each is not policies[0]]
    vectors = [each for each in rest if each.ndim == 1]
    maxima = [each.max(axis=1) for each in rest if each.ndim == 2 and not _is_policy(each)]
    values = next(iter(vectors + maxima), None)
    if values is None and policies and not policies[0].any():
        return Answer(np.zeros(len(PLAYED)), None)
    return Answer(values, _taken(policies[0]) if policies else None)


def _by_state(item: Any) -> FloatArray | None:
    """A number for each state, or one for each of its actions; None for anything else."""
    if isinstance(item, np.ndarray) and item.size == N_STATES:
        item = item.ravel()
    with suppress(Exception):  # a count of sweeps, a history, or something of its own
        if not (callable(item) or isinstance(item, Mapping) or len(item) == N_STATES):
            return None
        rows = [_row(item(state) if callable(item) else item[state]) for state in PLAYED]
        array = np.array(rows, dtype=float)
        if array.shape[1:] in ((), (N_ACTIONS,)):
            return array
    return None


def _row(entry: Any) -> Any:
    if isinstance(entry, Mapping):
        return [entry.get(action, 0) for action in range(N_ACTIONS)]
    listed = isinstance(entry, list | set | tuple | np.ndarray) and np.ndim(list(entry)) == 1
    if listed and len(entry) < N_ACTIONS:  # the best actions
        return [action in entry for action in range(N_ACTIONS)]
    return entry


def _is_policy(array: FloatArray) -> bool:
    if array.ndim == 1:
        return bool(np.isin(array, range(N_ACTIONS)).all())
    return bool(((array >= 0) & (array <= 1)).all() and array.any(axis=1).all())


def _taken(policy: FloatArray) -> BoolArray:
    return np.asarray(policy[:, None] == np.arange(N_ACTIONS) if policy.ndim == 1 else policy > 0)
