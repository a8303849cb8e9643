"""Games in worlds with unavailable actions, no terminal state, or a random start."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from snaketd import load_world
from snaketd.errors import InputError
from snaketd.games import coach, opponents
from snaketd.games.demonstrations import DemonstrationSession, train_on_demonstrations
from snaketd.games.duel import Duel
from snaketd.games.empirical_policy import evaluate_action_weights
from snaketd.games.game import Game, Opponent, compute_move_limit, get_available_actions
from snaketd.games.game_file import load_game, save_game
from snaketd.games.regret import analyze_game
from snaketd.solvers.optimal import solve_optimal
from snaketd.training.inspection.policy_path import find_policy_path
from snaketd.worlds.world_file import create_world
from tests.helpers import create_robot_world

ROBOT = create_robot_world()
SEARCH, WAIT, RECHARGE = range(3)


def create_table_world(outcomes, start, gamma=1):
    actions = list("abc"[: len(outcomes[0])])
    keys = {"actions": actions, "start": start, "outcomes": outcomes, "gamma": gamma}
    return create_world({"kind": "table", **keys})


def create_continuing_world(rng):
    def sample_outcomes():
        return [[p, rng.randrange(4), rng.randint(-5, 5), False] for p in (0.25, 0.75)]

    rows = [rng.sample([sample_outcomes(), sample_outcomes(), []], 3) for _ in range(4)]
    return create_table_world(rows, [0.5, 0.25, 0.25, 0], rng.choice([0.3, 0.9, 0.999]))


def play_random_game(world, seed, opponent=None):
    game, rng = Game(world, seed, opponent=opponent), random.Random(seed)
    while not game.is_finished:
        game.play_action(rng.choice(get_available_actions(world, game.state)))
    return game


def test_truncated_duel_has_equal_lengths_and_exact_decomposition():
    for seed in range(40):
        world = create_continuing_world(random.Random(seed))
        duel = Duel(play_random_game(world, seed, opponents.create_random_opponent()))
        move_limit = compute_move_limit(world)
        assert len(duel.player_game.moves) == len(duel.opponent_game.moves) == move_limit <= 100
        for game in (duel.player_game, duel.opponent_game):
            analysis, solution = analyze_game(game), solve_optimal(world, world.gamma)
            remaining_value = world.gamma ** len(game.moves) * solution.values[game.state]
            assert analysis.score == pytest.approx(game.score + remaining_value)
            assert analysis.score == pytest.approx(
                solution.start_value - analysis.regret + analysis.luck, abs=1e-8
            )
            assert all(world.action_mask[move.state, move.action] for move in game.moves)


def test_continuing_game_stops_at_limit_with_discounted_score():
    game = Game(ROBOT)
    while not game.is_finished:
        game.play_action(WAIT)
    assert len(game.moves) == 30 and analyze_game(game).luck == pytest.approx(0)
    assert game.score == pytest.approx(10 * (1 - 0.9**30))
    assert find_policy_path(ROBOT, np.array([WAIT, WAIT])) == ([0], [])


def test_move_limit_applies_when_optimal_policy_never_terminates():
    def create_exit_world(exit_reward):
        return create_table_world([[[[1, 0, 1, False]], [[1, 0, exit_reward, True]]]], [1], 0.9)

    # Never exiting has the value 1 / (1 - 0.9) = 10.
    assert compute_move_limit(create_exit_world(9)) == 30
    assert compute_move_limit(create_exit_world(11)) is None


def test_random_start_state_counts_as_luck():
    world = create_table_world([[[[1, 0, 4, True]]], [[[1, 1, 0, True]]]], [0.25, 0.75])
    analyses = [analyze_game(play_random_game(world, seed)) for seed in range(20)]
    results = {(analysis.optimal_return, analysis.luck, analysis.score) for analysis in analyses}
    assert results == {(1, 3, 4), (1, -1, 0)}


def test_unavailable_action_is_never_played_or_recommended():
    with pytest.raises(InputError, match="state 0 has no action recharge"):
        Game(ROBOT).play_action(RECHARGE)
    assert coach.get_optimal_actions(ROBOT, 0) == [SEARCH]
    start_value = evaluate_action_weights(ROBOT, np.array([[0, 0, 0], [0, 0, 1]]))
    assert start_value == pytest.approx(3 / (1 - 0.9 * 0.9 - 0.9 * 0.1 * 0.9))


def test_game_file_round_trips_and_rejects_unavailable_action():
    game = play_random_game(ROBOT, 1, opponents.create_optimal_opponent(ROBOT))
    path = Path("game.json")
    save_game(path, game)
    assert load_game(path).moves == game.moves and load_game(path).is_finished
    content = json.loads(path.read_text())
    opponent = {"name": "Cheat", "actions": [RECHARGE, RECHARGE]}
    for change in ({"moves": [[0, RECHARGE, 0, 0]]}, {"rival": opponent}):
        path.write_text(json.dumps(content | change))
        with pytest.raises(InputError, match="has no action recharge"):
            load_game(path)


def test_zero_stake_opponent_is_truncated_with_zero_score():
    gambler = load_world("gambler")
    game = Game(gambler, opponent=Opponent("Timid", [0] * gambler.n_states))
    game.play_action(50)
    duel = Duel(game)
    assert duel.margin == game.score and duel.skill_margin == pytest.approx(0.4)
    assert coach.get_recommended_actions(gambler, 50) == [50]
    assert coach.format_move_feedback(gambler, duel.opponent_game.moves[0]).startswith(
        "stake 0 cost nothing, but"
    )


def test_long_review_table_has_same_layout_as_short(cli, monkeypatch):
    Path("game.json").write_text(json.dumps({"world": "cliff", "moves": [[36, 3, -1, 36]] * 60}))
    fast_path_output = cli.run_text("review game.json")
    monkeypatch.setattr("snaketd.cli.output.MAX_RICH_TABLE_ROW_COUNT", 1000)
    assert cli.run_text("review game.json") == fast_path_output


def test_demonstration_agents_train_on_truncated_game():
    game, session = play_random_game(ROBOT, 2), DemonstrationSession(ROBOT)
    for move in game.moves:
        session.observe_move(move)
    assert len(session.demonstrations) == 1
    for trained_session in (session, train_on_demonstrations(ROBOT, [game])):
        assert all(
            weights.any() and not weights[0, RECHARGE]
            for weights in trained_session.compute_action_weights()
        )
    session.undo_move()
    assert not session.demonstrations
