"""Duels: the player and a fixed policy each play one episode, and their scores are compared.

Both sides use the same random numbers, so equal actions give equal games.
"""

import math

import numpy as np

from snaketd.algorithms.common.rng import hash_uniform
from snaketd.formatting import format_count, format_number
from snaketd.games.coach import format_magnitude, is_negligible
from snaketd.games.game import Game, get_available_actions
from snaketd.games.regret import GameAnalysis, analyze_game
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.solvers.policy_evaluation import evaluate_policy
from snaketd.worlds.world import WorldTransition

RANDOM_OPPONENT_STREAM = 1  # makes a random opponent's actions independent of the transitions


class Duel:
    """The player's game, paired with the game that its opponent plays from the same seed."""

    def __init__(self, player_game: Game) -> None:
        assert player_game.opponent is not None
        self.player_game, self.opponent = player_game, player_game.opponent
        self.opponent_game = Game(player_game.world, player_game.seed, player_game.index)
        self.advance_opponent()

    @property
    def max_opponent_moves(self) -> int:
        """The move count at which the opponent's game is truncated."""
        return max(len(self.player_game.moves), 3 * self.player_game.world.n_states, 100)

    def advance_opponent(self) -> list[WorldTransition]:
        """Play the opponent's moves up to the player's move count, and return the new moves.

        Once the player has finished, the opponent plays to the end or to `max_opponent_moves`.
        """
        game, new_moves = self.player_game, []
        move_count = self.max_opponent_moves if game.is_finished else len(game.moves)
        while len(self.opponent_game.moves) < move_count and not self.opponent_game.is_finished:
            new_moves.append(self.opponent_game.play_action(self._select_opponent_action()))
        return new_moves

    def _select_opponent_action(self) -> int:
        game = self.opponent_game
        available_actions = get_available_actions(game.world, game.state)
        if self.opponent.policy is not None:
            action = self.opponent.policy[game.state]
            return action if action in available_actions else available_actions[0]
        uniform_draw = hash_uniform(
            game.seed, game.index, len(game.moves) + 1, RANDOM_OPPONENT_STREAM
        )
        return available_actions[int(uniform_draw * len(available_actions))]

    @property
    def opponent_remaining_value(self) -> float | None:
        """The discounted value of the opponent's policy from where its game was cut off.

        None unless the game stopped unfinished at `max_opponent_moves`. Also None if the opponent
        is random or the value is not finite.
        """
        game = self.opponent_game
        if game.is_finished or not self.player_game.is_finished or self.opponent.policy is None:
            return None
        world = game.world
        policy = create_deterministic_policy(world, np.array(self.opponent.policy))
        value = float(evaluate_policy(world, policy, world.gamma)[game.state])
        return world.gamma ** len(game.moves) * value if math.isfinite(value) else None

    @property
    def opponent_analysis(self) -> GameAnalysis:
        """The regret and luck analysis of the opponent's game.

        If `opponent_remaining_value` is not None, it replaces the optimal remaining value, and the
        difference is added to the regret. This penalizes an infinite loop of actions that each have
        zero regret, such as staking 0 forever.
        """
        analysis, remaining_value = analyze_game(self.opponent_game), self.opponent_remaining_value
        if remaining_value is None:
            return analysis
        return analysis._replace(
            remaining_value=remaining_value,
            regret=analysis.regret + analysis.remaining_value - remaining_value,
        )

    @property
    def margin(self) -> float:
        """The player's `GameAnalysis.score` minus the opponent's."""
        player_analysis, opponent_analysis = analyze_game(self.player_game), self.opponent_analysis
        return self._sanitize_margin(player_analysis.score - opponent_analysis.score)

    @property
    def skill_margin(self) -> float:
        """The opponent's regret minus the player's."""
        return self._sanitize_margin(
            self.opponent_analysis.regret - analyze_game(self.player_game).regret
        )

    def _sanitize_margin(self, margin: float) -> float:
        """Return 0 for a rounding error, and clamp an infinite `margin` so that it can be saved."""
        if is_negligible(self.player_game.world, margin):
            return 0.0
        return max(-1e300, min(margin, 1e300))

    @property
    def is_match_over(self) -> bool:
        return (
            self.player_game.is_finished
            and len(self.opponent.margins) + 1 >= self.opponent.game_count
        )

    def create_next_game(self) -> Game:
        """Create the next game of the match, or the first game of a new match."""
        if self.is_match_over:
            opponent = self.opponent._replace(margins=(), skill_margins=())
        else:
            opponent = self.opponent._replace(
                margins=(*self.opponent.margins, self.margin),
                skill_margins=(*self.opponent.skill_margins, self.skill_margin),
            )
        game = self.player_game
        return Game(game.world, game.seed, game.index + 1, opponent=opponent)

    def format_match_summary(self) -> str:
        """Format the player's total lead in the match, split into skill (regret) and luck."""
        world = self.player_game.world
        skill_margin = sum(self.opponent.skill_margins) + self.skill_margin
        total_margin = sum(self.opponent.margins) + self.margin
        total_text, skill_text, luck_text = (
            format_number(value, max(0, world.decimals - 1), show_sign=True)
            for value in (total_margin, skill_margin, total_margin - skill_margin)
        )
        return f"In all {total_text}: play {skill_text}, luck {luck_text}."

    def format_result(self) -> str:
        """Format who won this game, and how much of the margin was due to regret and to luck.

        The larger cause is named first.
        """
        world, margin, skill_margin = self.player_game.world, self.margin, self.skill_margin
        luck_margin = self._sanitize_margin(
            analyze_game(self.player_game).luck - self.opponent_analysis.luck
        )
        result_text = f"You {'won' if margin > 0 else 'lost'} by {format_magnitude(world, margin)}"
        worse_side, better_side = ("BOT's", "yours") if skill_margin > 0 else ("your", "BOT's")
        skill_amount = format_magnitude(world, skill_margin)
        skill_text = f"{worse_side} mistakes cost {skill_amount} more than {better_side}"
        luckier_side = "you" if luck_margin > 0 else "BOT"
        luck_amount = format_magnitude(world, luck_margin)
        luck_text = f"{world.spec.randomness_source} favoured {luckier_side} by {luck_amount}"
        if not (skill_margin or luck_margin):
            return f"{result_text if margin else 'You tied with BOT'}, and played equally well."
        if not margin:
            parts = [skill_text] * bool(skill_margin) + [luck_text] * bool(luck_margin)
            return f"You tied with BOT: {', but '.join(parts)}."
        if not luck_margin:
            return f"{result_text} on play alone: {skill_text}."
        if not skill_margin:
            return f"{result_text} on luck alone: you played equally well."
        if is_negligible(world, skill_margin - luck_margin):
            return f"{result_text} on play and luck alike: {skill_text}, and {luck_text}."
        conjunction = "and" if (skill_margin > 0) == (luck_margin > 0) else "though"
        if abs(skill_margin) > abs(luck_margin):
            return f"{result_text} on play: {skill_text}, {conjunction} {luck_text}."
        return f"{result_text} on luck: {luck_text}, {conjunction} {skill_text}."

    def format_match_score(self) -> str:
        """Format the wins and losses so far, such as `Game 2 of 3: 1-0`."""
        margins = [*self.opponent.margins, *([self.margin] if self.player_game.is_finished else [])]
        win_count = sum(margin > 0 for margin in margins)
        loss_count = sum(margin < 0 for margin in margins)
        score_text = f"{win_count}-{loss_count}"
        if draw_count := len(margins) - win_count - loss_count:
            score_text += f", {format_count(draw_count, 'draw')}"
        if self.is_match_over:
            result = (
                "won" if win_count > loss_count else "lost" if win_count < loss_count else "drawn"
            )
            return f"Match {result} {score_text}"
        return f"Game {len(self.opponent.margins) + 1} of {self.opponent.game_count}: {score_text}"
