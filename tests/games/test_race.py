"""Blind races: configuration, observations, giving up, results and the benchmark."""

import math

import numpy as np
import pytest

from snaketd.errors import InputError
from snaketd.games.race import Race
from snaketd.games.race_benchmark import (
    compute_player_recent_score,
    format_benchmark_description,
    iter_benchmark_results,
)
from snaketd.games.race_config import RANDOM_WORLD_FAMILIES, RaceConfig, list_race_methods
from snaketd.games.race_results import compute_coverage, format_race_result, solve_race
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.solvers.policy_evaluation import compute_start_value, evaluate_policy
from snaketd.worlds.catalog import load_world
from snaketd.worlds.world_file import create_world
from tests.games.helpers import DOWN, GOAL_ROUTE, LEFT, PRIZE_ROUTE, RIGHT, UP, play_race

# Shared race commands depend on these worlds, so the fingerprints must never change.
FINGERPRINTS = {
    "grid:small": "dd61be502161ec03",
    "grid:medium": "a89cb32c7bfe33e2",
    "grid:large": "3d3c516f7a758ccf",
    "board:small": "a63ff7418461f7a6",
    "board:medium": "d9125bed80480e2c",
    "board:large": "7e5153def7afd86a",
}


def test_seed_gives_same_race_in_every_release():
    worlds = {name: RaceConfig.create(name, 42).world for name in RANDOM_WORLD_FAMILIES}
    assert {name: world.fingerprint for name, world in worlds.items()} == FINGERPRINTS
    config = RaceConfig.create("grid:small:42", level="names")
    assert config.world.to_dict()["map"].split() == ["......", "....##", ".#.SHH", "G#P..."]
    assert config.label_shuffle.key_actions == [3, 2, 1, 0]
    assert config.label_shuffle.state_names[:4] == ("pond", "moss", "boat", "cat")
    assert config.command == "snaketd play grid:small:42 --blind --level names"
    race = Race(RaceConfig.create("board:small:42"))
    assert [len(race.press_key(1).path) for _ in range(6)] == [5, 6, 2, 3, 6, 2]


@pytest.mark.parametrize("family", RANDOM_WORLD_FAMILIES)
def test_random_worlds_have_nontrivial_optimal_policy(family):
    for seed in range(4):
        config = RaceConfig.create(family, seed)
        world, optimal_score = config.world, solve_race(config).expected_score
        assert optimal_score > config.max_steps / 2  # on a grid, only the far goal pays that
        for die in range(2 if family.startswith("board") else 0):
            single_die_values = evaluate_policy(
                world, create_deterministic_policy(world, np.full(world.n_states, die)), 1
            )
            expected_move_counts = [
                config.max_steps + 1 - score
                for score in (optimal_score, compute_start_value(world, single_die_values))
            ]
            assert expected_move_counts[0] < 0.8 * expected_move_counts[1]


def test_history_contains_only_observed_cells():
    race = Race(RaceConfig.create("grid:small:42"))
    events = [race.press_key(key).event.name for key in (UP, RIGHT, UP, UP, DOWN, DOWN, RIGHT)]
    assert events == ["", "bump", "", "bump", "", "", "hole"]
    history = race.player.history
    assert history.cells == {15: "S", 9: ".", 10: "#", 3: ".", 16: "H"}
    assert history.edges == {(3, "up")}
    assert history.terminal_states == {16}
    assert race.player.scores == [-36]
    assert race.opponent.episode.is_over and race.opponent.history.cells != history.cells


def test_names_level_hides_map_information():
    race = Race(RaceConfig.create("board:small:42", level="names"))
    # Key 0 rolls the d6: squares 1, 6, 12, 14, then 17 and down a snake to 4.
    *_, observation = (race.press_key(0) for _ in range(4))
    assert (observation.next_state, observation.landing_state) == (4, 4)
    assert (observation.event.name, observation.path) == ("", ())
    assert not race.player.history.jumps and race.key_names == ("A", "B")
    names = RaceConfig.create("blackjack", 1, level="names").label_shuffle.state_names
    assert len(set(names)) == len(names)


def test_give_up_scores_same_as_manual_moves():
    config = RaceConfig.create("cliff", 3, episode_count=1)
    forfeited_race, manual_race = Race(config), Race(config)
    for observation in forfeited_race.give_up():
        manual_race.press_key(observation.key)
    assert forfeited_race.player.scores == manual_race.player.scores
    assert forfeited_race.player.total_score <= -config.max_steps
    assert forfeited_race.player.episode.is_truncated
    assert forfeited_race.player.episode.give_up_index == 0
    for invalid_call in (lambda: forfeited_race.press_key(0), forfeited_race.start_next_episode):
        with pytest.raises(InputError):
            invalid_call()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method_name", list_race_methods())
def test_every_method_races_without_compiling(method_name, monkeypatch):
    monkeypatch.setattr("snaketd.training.jit.loader.load_kernel", pytest.fail)
    for world in ("board:small:1", "four-by-three", "gridworld", "maze-blocking"):
        race = play_race(RaceConfig.create(world, 1, 2, method_name, "names"))
        assert len(race.opponent.scores) == 2 and math.isfinite(race.opponent.total_score)
        assert max(len(game.moves) for game in race.opponent.games) <= race.config.max_steps


def test_race_results_report_scores_and_coverage():
    race = play_race(RaceConfig.create("grid:small:42", episode_count=2), PRIZE_ROUTE, PRIZE_ROUTE)
    assert race.player.scores == [5, 5] and solve_race(race.config).expected_score == 25
    coverage = compute_coverage(race.player)  # of 24 cells, 4 are walls
    assert (coverage.visited_count, coverage.reachable_count) == (3, 20)
    assert coverage.unvisited_text == "the goal and 2 holes"
    assert format_race_result(race).endswith(f"10 to {race.opponent.total_score:g}.")


def test_adjusted_score_excludes_luck_and_optimal_score_respects_step_limit():
    bet = [{"p": 0.5, "to": "end", "reward": 10}, {"p": 0.5, "to": "end"}]
    states = {"A": {"bet": bet, "safe": {"to": "end", "reward": 3}}, "end": {}}
    world = create_world({"kind": "mdp", "states": states})
    race = play_race(RaceConfig.create(world, seed=1, episode_count=2), [0], [1])
    assert compute_player_recent_score(race) == (5 + 3) / 2  # the expected rewards of bet and safe
    assert "luck aside" in format_benchmark_description(race)
    distant_goal_world = create_world({"map": ["S..G"], "goal_reward": 9, "time_limit": 2})
    assert solve_race(RaceConfig.create(distant_goal_world, 1)).expected_score == -2


def test_benchmark_needs_more_episodes_for_higher_score():
    config = RaceConfig.create("grid:small:42", episode_count=3)
    episode_counts = []
    for route in ([LEFT] * 30, GOAL_ROUTE):
        *_, results = iter_benchmark_results(play_race(config, *[route] * 3))
        assert all(result.is_done for result in results)
        episode_counts.append({result.method: result.episodes_to_match for result in results})
    low_score, high_score = episode_counts
    assert 3 <= low_score["dyna-q"] < high_score["dyna-q"] < high_score["q-learning"]


@pytest.mark.parametrize("name", ["grid:", "grid:huge:1", "board:small:x", "grid:small:1:2"])
def test_invalid_random_world_name_is_rejected(name):
    with pytest.raises(InputError):
        load_world(name)
