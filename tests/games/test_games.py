"""Regret analysis, duels, coaching and learning from demonstrations."""

import random

import numpy as np
import pytest

from snaketd import load_world, solve
from snaketd.games import coach, opponents
from snaketd.games.demonstrations import (
    DemonstrationSession,
    evaluate_weighted_policies,
    train_on_demonstrations,
)
from snaketd.games.duel import Duel
from snaketd.games.empirical_policy import compute_empirical_policy
from snaketd.games.game import Game, Opponent
from snaketd.games.regret import analyze_game
from snaketd.training.configuration import create_settings
from tests.helpers import create_random_world

SNAKE, CLIFF = load_world("snake"), load_world("cliff")
UP, RIGHT, DOWN, LEFT = range(4)


def play_game(world, select_action, seed=0, max_moves=400, opponent=None):
    game = Game(world, seed, opponent=opponent)
    while not game.is_finished and len(game.moves) < max_moves:
        game.play_action(int(select_action(game.state)))
    return game


def play_cliff_actions(*actions):
    action_iterator = iter(actions)
    return play_game(CLIFF, lambda _: next(action_iterator), max_moves=len(actions))


def test_score_decomposes_exactly_into_regret_and_luck():
    checked_count = 0
    for seed in range(150):
        world, rng = create_random_world(seed), random.Random(seed)
        game = play_game(
            world,
            lambda _, rng=rng, world=world: rng.randrange(world.n_actions),
            seed,
            max_moves=rng.randint(0, 30),
        )
        analysis = analyze_game(game)
        assert analysis.discounted_return == pytest.approx(
            sum(world.gamma**t * move.reward for t, move in enumerate(game.moves))
        )
        assert analysis.regret >= 0
        if np.isfinite(solve(world).q[world.decision_state_mask]).all():
            checked_count += 1
            assert analysis.discounted_return + analysis.remaining_value == pytest.approx(
                analysis.optimal_return - analysis.regret + analysis.luck, abs=1e-7
            )
    assert checked_count > 100


def test_cliff_fall_counts_as_regret_not_luck():
    analysis = analyze_game(play_cliff_actions(UP, RIGHT, DOWN, UP))
    assert analysis[:5] == (-103, -13, 102, 0, -12)
    assert analysis.rank_mistakes() == [2]


def test_optimal_scores_match_reference_mean_and_std():
    scores = [play_game(SNAKE, solve(SNAKE).policy.__getitem__, seed).score for seed in range(4000)]
    assert np.mean(scores) == pytest.approx(86.318225, abs=3 * 8.09 / 4000**0.5)
    assert np.std(scores) == pytest.approx(8.09, abs=0.5)


def test_identical_actions_give_identical_games():
    opponent = opponents.create_optimal_opponent(SNAKE)
    for seed in range(20):
        duel = Duel(play_game(SNAKE, solve(SNAKE).policy.__getitem__, seed, opponent=opponent))
        assert duel.opponent_game.moves == duel.player_game.moves
        assert duel.format_result() == "You tied with BOT, and played equally well."


def test_loss_with_lower_regret_is_attributed_to_luck():
    large_die = Opponent("Large die", [1] * 101)
    duels = (
        Duel(play_game(SNAKE, solve(SNAKE).policy.__getitem__, seed, opponent=large_die))
        for seed in range(200)
    )
    duel = next(
        candidate
        for candidate in duels
        if candidate.player_game.score < candidate.opponent_game.score
        and analyze_game(candidate.opponent_game).regret
    )
    deficit = duel.opponent_game.score - duel.player_game.score
    expected_prefix = f"You lost by {deficit:g} on luck: the dice favoured BOT by "
    assert duel.format_result().startswith(expected_prefix)
    assert "though BOT's mistakes cost" in duel.format_result()


def test_looping_opponent_is_truncated():
    game = play_cliff_actions(UP, *[RIGHT] * 11, DOWN)
    game.opponent = Opponent("Stuck", [UP] * 48, game_count=3)
    duel = Duel(game)
    assert not duel.opponent_game.is_finished and duel.margin > 100
    assert duel.format_match_score() == "Game 1 of 3: 1-0"
    assert duel.create_next_game().opponent.margins == (duel.margin,)
    assert duel.format_match_summary().endswith("luck +0.0.")


def test_novice_opponent_ranks_between_random_and_trained():
    settings = create_settings(SNAKE, "q-learning")
    novice_opponent = opponents.train_novice_opponent(SNAKE, settings, 0)
    trained_opponent = opponents.train_opponent(SNAKE, settings, 0)
    values = evaluate_weighted_policies(
        SNAKE, [np.eye(2)[opponent.policy] for opponent in (novice_opponent, trained_opponent)]
    )
    # The random policy's start value is 77.788145, and the optimal one is 86.318225.
    assert 77.788145 < values[0] < 86 < values[1]


def test_move_feedback_reports_regret_and_reason():
    assert coach.format_move_feedback(CLIFF, CLIFF.get_transition(36, UP, 0)) == "up was best."
    assert coach.format_move_feedback(CLIFF, CLIFF.get_transition(36, RIGHT, 0)).startswith(
        "right cost 100.00. It leads to the cliff, value -113.00"
    )
    assert "13↑89" in coach.format_move_feedback(SNAKE, SNAKE.get_transition(12, 1, 0))


def test_undo_does_not_resample_the_move():
    game = Game(SNAKE, 4)
    first_move = game.play_action(1)
    game.undo_move()
    assert game.play_action(1) == first_move and game.assistance_text == "undo"


def test_empirical_policy_accumulates_over_games():
    edge_route = [UP, *[RIGHT] * 11, DOWN]
    games = [play_cliff_actions(*prefix, *edge_route) for prefix in ([RIGHT], [LEFT], [])]
    empirical_policy = compute_empirical_policy(CLIFF, games)
    assert empirical_policy.action_counts[36].tolist() == [3, 1, 0, 1]
    assert empirical_policy.state_regrets[36] == 101
    assert empirical_policy.game_regrets == [100, 1, 0]
    assert empirical_policy.find_max_regret_action(CLIFF, 36) == RIGHT


def test_q_learning_outperforms_noisy_demonstrator():
    policy = solve(CLIFF).policy
    for seed in range(5):
        rng = random.Random(seed)
        games = [
            play_game(
                CLIFF,
                lambda state, rng=rng: rng.randrange(4) if rng.random() < 0.15 else policy[state],
            )
            for _ in range(3)
        ]
        *_, q_learning_value, demonstrator_value = evaluate_weighted_policies(
            CLIFF, train_on_demonstrations(CLIFF, games).compute_action_weights()
        )
        assert q_learning_value >= -21 and q_learning_value > demonstrator_value


def test_undo_reverts_agent_updates():
    session, game = DemonstrationSession(CLIFF), play_cliff_actions(UP, *[RIGHT] * 11, DOWN)
    for move in game.moves[:-1]:
        session.observe_move(move)
    previous_tables = [agent.online_agent.Q_table.copy() for agent in session.agents]
    session.observe_move(game.moves[-1])
    assert session.agents[0].online_agent.Q_table[36, UP] == -13
    session.undo_move()
    assert all(
        np.array_equal(agent.online_agent.Q_table, table)
        for agent, table in zip(session.agents, previous_tables, strict=True)
    )
