"""The player's policy, estimated from the action frequencies in saved games."""

from typing import NamedTuple

import numpy as np

from snaketd.array_types import FloatArray, IntArray
from snaketd.games.game import Game, get_available_actions
from snaketd.games.regret import analyze_game, compute_optimal_values
from snaketd.solvers.policy_evaluation import compute_start_value, evaluate_policy
from snaketd.worlds.world import World


class EmpiricalPolicy(NamedTuple):
    """The player's action counts and regret over a list of games."""

    action_counts: IntArray  # [state, action]
    state_regrets: FloatArray  # [state]: undiscounted regret, summed over all games
    game_regrets: list[float]  # for each finished game, oldest first
    start_value: float  # of acting in proportion to the counts, uniformly in unvisited states
    game_count: int

    def find_max_regret_action(self, world: World, state: int) -> int:
        """Return the action in `state` with the highest product of play count and regret."""
        counts = self.action_counts[state].tolist()
        regrets = compute_optimal_values(world).regret[state]
        return max(
            get_available_actions(world, state),
            key=lambda action: counts[action] and counts[action] * regrets[action],
        )


def compute_empirical_policy(world: World, games: list[Game]) -> EmpiricalPolicy:
    """Compute the player's policy and regret from `games`, which must be oldest first."""
    analyses = [analyze_game(game) for game in games]
    moves = [
        (move_analysis.move.state, move_analysis.move.action, move_analysis.regret)
        for analysis in analyses
        for move_analysis in analysis.moves
    ]
    states, actions, regrets = np.array(moves).reshape(-1, 3).T
    action_counts = np.zeros((world.n_states, world.n_actions), dtype=np.int64)
    np.add.at(action_counts, (states.astype(int), actions.astype(int)), 1)
    state_regrets = np.bincount(states.astype(int), regrets, world.n_states).astype(float)
    game_regrets = [
        analysis.regret for game, analysis in zip(games, analyses, strict=True) if game.is_finished
    ]
    return EmpiricalPolicy(
        action_counts,
        state_regrets,
        game_regrets,
        evaluate_action_weights(world, action_counts),
        len(games),
    )


def evaluate_action_weights(world: World, weights: IntArray | FloatArray) -> float:
    """Return the exact start value of acting in proportion to `weights` [state, action].

    The policy is uniform in a state whose weights are all 0.
    """
    effective_weights = np.where(weights.any(axis=1, keepdims=True), weights, world.action_mask)
    policy = effective_weights / effective_weights.sum(axis=1, keepdims=True)
    return compute_start_value(world, evaluate_policy(world, policy, world.gamma))
