"""The exact decomposition of a game's score into regret and luck.

discounted_return + remaining_value = optimal_return - regret + luck
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snaketd.games.game import Game
from snaketd.solvers.optimal import solve_optimal
from snaketd.worlds.world import World, WorldTransition


class MoveAnalysis(NamedTuple):
    """The undiscounted regret and luck of one move."""

    move: WorldTransition
    regret: float  # V*(s) - Q*(s,a)
    luck: float  # r + γV*(s') - Q*(s,a)
    discount: float  # γ ** move_index
    expected_score: float  # the expected final score after this move, with optimal play from there


class GameAnalysis(NamedTuple):
    """The split of one game's score into the optimal return, regret and luck.

    Regret sums V*(s) - Q*(s,a) over the moves. Luck sums r + γV*(s') - Q*(s,a), plus `start_luck`.
    Every total is discounted to the first move.
    """

    discounted_return: float
    optimal_return: float  # the optimal start value
    regret: float
    luck: float
    remaining_value: float  # the discounted V* of the current state, or 0 after termination
    moves: list[MoveAnalysis]
    start_luck: float  # the part of `luck` due to a random start state

    @property
    def score(self) -> float:
        """The expected final return, with optimal play from the current state."""
        return self.discounted_return + self.remaining_value

    def rank_mistakes(self) -> list[int]:
        """Return the indices of the moves with regret, highest discounted regret first."""
        mistake_indices = [
            index for index, move_analysis in enumerate(self.moves) if move_analysis.regret > 0
        ]
        return sorted(
            mistake_indices,
            key=lambda index: -self.moves[index].regret * self.moves[index].discount,
        )


class OptimalValues(NamedTuple):
    """V*, Q* and their difference, as lists for fast access to single entries."""

    values: list[float]
    q: list[list[float]]
    regret: list[list[float]]  # [state][action]: V* - Q*, or NaN for an unavailable action
    start_value: float


@lru_cache(maxsize=64)
def compute_optimal_values(world: World) -> OptimalValues:
    solution = solve_optimal(world, world.gamma)
    with np.errstate(invalid="ignore"):
        regret = np.where(
            solution.best, 0.0, np.maximum(solution.values[:, None] - solution.q, 0.0)
        )
    regret[~world.action_mask] = np.nan
    values, q = solution.values.tolist(), solution.q.tolist()
    return OptimalValues(values, q, regret.tolist(), solution.start_value)


def analyze_game(game: Game) -> GameAnalysis:
    """Split the score of `game`, which may be unfinished, into regret and luck per move."""
    values, q, regrets, optimal_return = compute_optimal_values(game.world)
    gamma, remaining_value = game.world.gamma, values[game.start_state]
    if game.world.start_probability[game.start_state] > 0 and math.isfinite(optimal_return):
        start_luck = remaining_value - optimal_return
    else:  # a game file may start in any state
        optimal_return, start_luck = remaining_value, 0.0
    discounted_return = total_regret = 0.0
    discount, total_luck, move_analyses = 1.0, start_luck, []
    for move in game.moves:
        next_value = 0.0 if move.terminated else values[move.next_state]
        action_value, regret = q[move.state][move.action], regrets[move.state][move.action]
        # Luck is undefined where Q* is -∞.
        move_luck = (
            move.reward + gamma * next_value - action_value if math.isfinite(action_value) else 0.0
        )
        discounted_return += discount * move.reward
        total_regret += discount * regret
        total_luck += discount * move_luck
        remaining_value = discount * gamma * next_value
        move_analyses.append(
            MoveAnalysis(move, regret, move_luck, discount, discounted_return + remaining_value)
        )
        discount *= gamma
    return GameAnalysis(
        discounted_return,
        optimal_return,
        total_regret,
        total_luck,
        remaining_value,
        move_analyses,
        start_luck,
    )
