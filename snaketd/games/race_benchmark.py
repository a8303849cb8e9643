"""The number of episodes that each method needs to match the player's final scores in a race."""

import math
from collections import deque
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from snaketd.algorithms.config.world_statistics import compute_world_statistics
from snaketd.algorithms.registry import METHODS
from snaketd.games.game import Game
from snaketd.games.race import Race, create_race_settings, update_agent
from snaketd.games.race_config import RaceConfig
from snaketd.games.race_results import SCORE_TOLERANCE, format_score, solve_race
from snaketd.training.online_agent import OnlineAgent

BENCHMARK_METHODS = ("mc", "sarsa", "q-learning", "sarsa-lambda", "dyna-q", "prioritized-sweeping")
RUN_COUNT = 5  # odd, so that the median is one run's result
WINDOW_SIZE = 3  # episodes
MAX_EPISODES_PER_RUN, MAX_STEPS_PER_RUN = 500, 30_000


class BenchmarkResult(NamedTuple):
    """The number of episodes that one method needs to match the player, possibly unfinished."""

    method: str
    title: str
    episodes_to_match: int | None = None  # the median; None unless most runs have matched
    episode_count: int = 0  # played so far by each run that has not matched
    is_done: bool = False

    @property
    def text(self) -> str:
        if self.episodes_to_match is not None:
            return str(self.episodes_to_match)
        return f"over {self.episode_count}" if self.is_done else f"{self.episode_count}…"


def get_window_size(config: RaceConfig) -> int:
    return min(WINDOW_SIZE, config.episode_count)


def get_episode_limit(config: RaceConfig) -> int:
    return min(MAX_EPISODES_PER_RUN, MAX_STEPS_PER_RUN // config.max_steps)


def compute_player_recent_score(race: Race) -> float:
    """Return the mean luck-adjusted score of the player's last `WINDOW_SIZE` episodes.

    A luck-adjusted score is the optimal expected score minus the episode's regret. `race` must be
    finished.
    """
    recent_games = race.player.games[-get_window_size(race.config) :]
    return fmean(map(solve_race(race.config).compute_luck_adjusted_score, recent_games))


def format_benchmark_description(race: Race) -> str:
    """Explain the benchmark's criterion, for display beside its results."""
    config, world = race.config, race.config.world
    score_label = format_score(config, round(compute_player_recent_score(race), 9))
    window_size = get_window_size(config)
    is_stochastic = (
        world.start_probability.max() < 1 or (world.possible_outcome_mask.sum(axis=2) > 1).any()
    )
    criterion = f"{window_size} in a row average {score_label}, as your last {window_size} did"
    if window_size == 1:
        criterion = f"one scores {score_label}, as yours did"
    return (
        f"Episodes until {criterion}{', luck aside' if is_stochastic else ''}. "
        f"Median of {RUN_COUNT} runs of up to {get_episode_limit(config)}, "
        "at the better of two settings."
    )


def iter_benchmark_results(race: Race) -> Iterator[list[BenchmarkResult]]:
    """Train each method until it matches the player's recent score, yielding the results.

    A list is yielded after each episode of any run, so the caller may stop at any time. The last
    list is final. The methods are interleaved. Each runs with zero and with optimistic initial
    values, and the better result counts.
    """
    config = race.config
    tolerance = SCORE_TOLERANCE * float(abs(config.world.distinct_rewards).max())
    target_score = compute_player_recent_score(race) - tolerance
    names = dict.fromkeys((*BENCHMARK_METHODS, config.method_name))
    results = {name: BenchmarkResult(name, METHODS[name].title) for name in names}
    max_return = compute_world_statistics(config.world, config.world.gamma).max_return
    optimism_flags = (False, True) if max_return else (False,)
    pending_runs = {
        name: [
            [_iter_recent_scores(config, name, is_optimistic, run) for run in range(RUN_COUNT)]
            for is_optimistic in optimism_flags
        ]
        for name in names
    }
    limit = get_episode_limit(config)
    for episode in range(1, limit + 1):
        for name, run_groups in list(pending_runs.items()):
            for runs in run_groups:
                for run in list(runs):
                    if next(run) >= target_score:
                        runs.remove(run)
                    yield list(results.values())
            has_matched = min(map(len, run_groups)) <= RUN_COUNT // 2
            results[name] = results[name]._replace(
                episodes_to_match=episode if has_matched else None,
                episode_count=episode,
                is_done=has_matched or episode == limit,
            )
            if has_matched:
                del pending_runs[name]
    yield list(results.values())


def _iter_recent_scores(
    config: RaceConfig, method: str, is_optimistic: bool, run_index: int
) -> Iterator[float]:
    """Train a new agent, yielding the moving average of its luck-adjusted episode scores.

    The average is -∞ until the window is full. Run 0 has the race's own seed.
    """
    world, seed, optimal_play = config.world, config.seed + run_index, solve_race(config)
    settings = create_race_settings(world, method, config.max_steps, is_optimistic)
    agent = OnlineAgent(world, settings, seed)
    recent_scores = deque([-math.inf] * get_window_size(config), get_window_size(config))
    for episode in range(get_episode_limit(config)):
        game = Game(world, seed, episode)
        while not game.is_terminated and len(game.moves) < config.max_steps:
            move = game.play_action(agent.sample_action(game.state))
            update_agent(agent, move, len(game.moves) == config.max_steps)
        recent_scores.append(optimal_play.compute_luck_adjusted_score(game))
        yield fmean(recent_scores)
