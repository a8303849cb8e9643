"""A duel's result text, parsed and compared with both sides' game analyses."""

import random
import re

import pytest

from snaketd import load_world, solve
from snaketd.games.duel import Duel
from snaketd.games.game import Game, Opponent, get_available_actions
from snaketd.games.regret import analyze_game

NUMBER_REGEX = r"([\d.]+(?:e-?\d+)?)"


def iter_duels(world, game_count=60):
    """Yield finished duels between a noisy optimal player and an optimal or random opponent."""
    optimal_policy = [int(action) for action in solve(world).policy]
    for seed in range(game_count):
        rng = random.Random(seed)
        mistake_probability = rng.choice((0, 0.1, 0.4))
        opponent_policy = rng.choice((optimal_policy, optimal_policy, None))
        game = Game(world, seed, opponent=Opponent("Opponent", opponent_policy))
        while not game.is_finished:
            random_action = rng.choice(get_available_actions(world, game.state))
            game.play_action(
                random_action if rng.random() < mistake_probability else optimal_policy[game.state]
            )
        yield Duel(game)


def parse_reported_value(text, positive_pattern, negative_pattern):
    """Return a `pytest.approx` of the number that `text` reports, within its rounding error.

    The sign depends on which pattern matches. If neither matches, the number is 0.
    """
    for sign, pattern in (1, positive_pattern), (-1, negative_pattern):
        if match := re.search(pattern.format(NUMBER_REGEX), text):
            digits, _, exponent = match[1].rstrip(".").partition("e")
            unit = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
            value = float(match[1].rstrip("."))
            assert value > 0, text
            return pytest.approx(sign * value, abs=0.501 * unit)
    return pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("name", ["snake", "cliff", "blackjack", "corners", "gridworld", "lake"])
def test_result_text_matches_margins_and_names_larger_cause_first(name):
    for duel in iter_duels(load_world(name)):
        text = duel.format_result()
        player_analysis, opponent_analysis = analyze_game(duel.player_game), duel.opponent_analysis
        margin = player_analysis.score - opponent_analysis.score
        skill_margin = opponent_analysis.regret - player_analysis.regret
        luck_margin = player_analysis.luck - opponent_analysis.luck
        assert margin == pytest.approx(skill_margin + luck_margin, abs=1e-6)
        assert margin == parse_reported_value(text, "won by {}", "lost by {}"), text
        assert skill_margin == parse_reported_value(
            text, "BOT's mistakes cost {}", "your mistakes cost {}"
        ), text
        if "on luck alone" not in text:
            assert luck_margin == parse_reported_value(
                text, "favoured you by {}", "favoured BOT by {}"
            ), text
        if abs(margin) > 1e-6 and abs(abs(skill_margin) - abs(luck_margin)) > 1e-6:
            cause = "play" if abs(skill_margin) > abs(luck_margin) else "luck"
            assert re.match(rf"You (won|lost) by \S+ on {cause}( alone)?:", text)
            assert ("though" in text) == (
                skill_margin * luck_margin < 0 and min(abs(skill_margin), abs(luck_margin)) > 1e-6
            )
        if name in ("cliff", "corners", "gridworld"):  # a random start is the same for both
            assert "luck" not in text
