"""The results of a finished race: the optimal score, the visited states and the winner."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snaketd.formatting import format_count, format_number
from snaketd.games.game import Game
from snaketd.games.race import Race, RaceParticipant
from snaketd.games.race_config import RaceConfig
from snaketd.solvers.policy_evaluation import compute_action_values, compute_start_value

SCORE_TOLERANCE = 1e-9


class FiniteHorizonSolution:
    """The finite-horizon optimal values for a race's world, computed by backward induction."""

    def __init__(self, config: RaceConfig) -> None:
        self._config, world = config, config.world
        # Entry k is V* with k steps remaining. The list stops early if the values converge.
        self._values = [np.zeros(world.n_states)]
        while len(self._values) <= config.max_steps:
            q = compute_action_values(world, self._values[-1], config.discount)
            self._values.append(q.max(1))
            if np.array_equal(self._values[-1], self._values[-2]):
                break
        self.expected_score = compute_start_value(world, self._values[-1])  # per episode
        self._regret_cache: dict[tuple[int, int, int], float] = {}

    def compute_regret(self, state: int, action: int, remaining_moves: int) -> float:
        """Return V*(state) - Q*(state, action) with `remaining_moves` steps left."""
        horizon = min(remaining_moves, len(self._values) - 1)
        if (cache_key := (state, action, horizon)) not in self._regret_cache:
            world, state_action = self._config.world, (state, action)
            next_value = (
                world.continuation_probability[state_action]
                @ self._values[horizon - 1][world.table.next_state[state_action]]
            )
            action_value = world.expected_reward[state_action] + self._config.discount * next_value
            self._regret_cache[cache_key] = float(self._values[horizon][state] - action_value)
        return self._regret_cache[cache_key]

    def compute_luck_adjusted_score(self, game: Game) -> float:
        """Return the optimal expected score minus the regret of `game`.

        In a deterministic world this equals the game's score.
        """
        max_steps, discount = self._config.max_steps, self._config.discount
        return self.expected_score - sum(
            discount**move_index
            * self.compute_regret(move.state, move.action, max_steps - move_index)
            for move_index, move in enumerate(game.moves)
        )


@lru_cache(maxsize=2)
def solve_race(config: RaceConfig) -> FiniteHorizonSolution:
    """Return the finite-horizon optimal values for the race `config`. Cached."""
    return FiniteHorizonSolution(config)


class Coverage(NamedTuple):
    """A summary of which reachable states one race participant did and did not visit."""

    visited_count: int  # includes landing states, such as a hole or the head of a snake
    reachable_count: int
    unvisited_states: list[int]  # reachable but never visited
    unvisited_landmarks: Counter[str]  # by name: goal, prize, hole, ladder, snake...

    @property
    def unvisited_text(self) -> str:
        """The unvisited landmarks as text, such as "the goal, 1 prize and 2 holes".

        Without such landmarks, this is the number of unvisited states, or "nothing".
        """
        labels = [
            "the goal" if (name, count) == ("goal", 1) else format_count(count, name)
            for name, count in self.unvisited_landmarks.items()
        ]
        if labels:
            return " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
        if self.unvisited_states:
            return format_count(len(self.unvisited_states), "state")
        return "nothing"


def compute_coverage(participant: RaceParticipant) -> Coverage:
    """Compare the states that `participant` visited with the world's reachable states."""
    world = participant.games[0].world
    table, outcome_mask = world.table, world.possible_outcome_mask
    reachable_states = set(np.flatnonzero(world.decision_state_mask).tolist())
    reachable_states.update(
        table.landing_state[outcome_mask].tolist(), table.next_state[outcome_mask].tolist()
    )
    visited_states = {
        world.get_landing_state(move) for game in participant.games for move in game.moves
    }
    visited_states.update(participant.history.visit_counts)
    unvisited_states = reachable_states - visited_states
    landmark_counts = Counter(
        name for state, name in world.spec.get_landmarks() if state in unvisited_states
    )
    return Coverage(
        len(visited_states), len(reachable_states), sorted(unvisited_states), landmark_counts
    )


def format_score(config: RaceConfig, score: float) -> str:
    """Format `score`, without decimals if it and every possible episode score are integers."""
    has_integer_scores = config.discount == 1 and not (config.world.distinct_rewards % 1).any()
    if has_integer_scores and float(score).is_integer():
        return format_number(score, 0)
    return format_number(score, max(1, config.world.decimals - 1))


def compute_margin(race: Race) -> float:
    """Return the player's total minus the agent's, or 0 if that is only a rounding error."""
    margin = race.player.total_score - race.opponent.total_score
    tolerance = SCORE_TOLERANCE * np.abs(race.config.world.distinct_rewards).max()
    return 0.0 if abs(margin) <= tolerance else margin


def format_race_result(race: Race) -> str:
    """Format the result, such as `You beat Q-learning by 41: 96 to 55.`"""
    config, margin = race.config, compute_margin(race)
    player_text, opponent_text, margin_text = (
        format_score(config, score)
        for score in (race.player.total_score, race.opponent.total_score, abs(margin))
    )
    if not margin:
        return f"You drew with {config.method_title}: {player_text} each."
    outcome = "beat" if margin > 0 else "lost to"
    return (
        f"You {outcome} {config.method_title} by {margin_text}: {player_text} to {opponent_text}."
    )
