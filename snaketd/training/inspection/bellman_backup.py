"""The Bellman backup of one state in a planner's sweep, term by term."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from snaketd.solvers.dynamic_programming import IterativeSolver
from snaketd.solvers.policies import find_greedy_actions, normalize_action_mask


class BackupBranch(NamedTuple):
    """The outcomes of an action that have the same reward and next state, merged."""

    probability: float
    reward: float
    next_state: int | None  # None for a terminal state
    next_value: float


class ActionBackup(NamedTuple):
    """One action's expected value in a Bellman backup, with the outcomes that it sums."""

    action: int
    branches: list[BackupBranch]
    q: float
    weight: float  # fraction of the new value; a max divides 1 among the tied actions


class StateBackup(NamedTuple):
    """The Bellman backup of one state: its available actions' values and its new value."""

    actions: list[ActionBackup]
    is_maximizing: bool
    old_value: float
    new_value: float
    # Whether the new value is the 0 of a zero-reward loop instead of a combination of `actions`.
    is_zero_reward_loop: bool


class SweepRecord(NamedTuple):
    """A planner before and after one sweep, from which backups are computed on demand."""

    before: IterativeSolver
    after: IterativeSolver

    def compute_backup(self, state: int) -> StateBackup:
        """Return the backup that the sweep applied to `state`."""
        before, after = self
        # Exact evaluation solves for a fixed point, so the new values are the backup's input.
        source_planner = after if after.uses_exact_evaluation else before
        is_maximizing = after.is_improvement_step and not after.uses_exact_evaluation
        greedy_mask = find_greedy_actions(
            source_planner.q[[state]], after.world.action_mask[[state]]
        )
        weights = normalize_action_mask(greedy_mask)[0] if is_maximizing else after.policy[state]
        action_backups = [
            ActionBackup(
                action,
                _compute_branches(source_planner, state, action),
                float(source_planner.q[state, action]),
                float(weights[action]),
            )
            for action in np.flatnonzero(after.world.action_mask[state]).tolist()
        ]
        old_value, new_value = float(before.values[state]), float(after.values[state])
        is_zero_reward_loop = new_value == 0 and all(
            backup.q < 0 for backup in action_backups if backup.weight
        )
        return StateBackup(action_backups, is_maximizing, old_value, new_value, is_zero_reward_loop)


def _compute_branches(planner: IterativeSolver, state: int, action: int) -> list[BackupBranch]:
    """Group the outcomes of `action` in `state` by reward and next state."""
    probabilities: dict[tuple[float, int | None], float] = defaultdict(float)
    for outcome in planner.world.get_transitions(state, action):
        next_state = None if outcome.terminated else outcome.next_state
        probabilities[outcome.reward, next_state] += float(
            planner.world.table.probability[outcome[:3]]
        )
    return [
        BackupBranch(
            probability,
            reward,
            next_state,
            0.0 if next_state is None else float(planner.values[next_state]),
        )
        for (reward, next_state), probability in probabilities.items()
    ]
