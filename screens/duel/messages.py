"""Text and the score table for a duel."""

from snaketd.formatting import format_count, format_number
from snaketd.games.duel import Duel
from snaketd.games.game import Game
from snaketd.games.regret import analyze_game
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, OPPONENT, TEXT
from snaketd.screens.play.move_messages import (
    format_game_score,
    format_move_action,
    format_move_path,
)


def format_opponent_status(name: str, opponent_game: Game) -> list[Line]:
    """Format the opponent's name, its last move (or move count, once finished) and its score."""
    status_texts = []
    if opponent_game.is_finished:
        status_texts.append(f"Done in {format_count(len(opponent_game.moves), 'move')}.")
    elif opponent_game.moves:
        status_texts.append(_format_last_move(opponent_game))
    status_texts.append(f"Score {format_game_score(opponent_game)}")
    return [[(f"BOT: {name}", OPPONENT | BOLD)], *([(text, OPPONENT)] for text in status_texts), ""]


def _format_last_move(game: Game) -> str:
    move = game.moves[-1]
    return f"{format_move_action(game.world, move)}: {format_move_path(game.world, move)}"


def format_duel_outcome(duel: Duel) -> list[Line]:
    """Format the result of a finished duel, how it was scored, and the match score."""
    lines: list[Line] = [
        [(duel.format_result(), ACCENT | BOLD)],
        "",
        [(f"BOT: {duel.opponent.name}", OPPONENT)],
    ]
    opponent_game = duel.opponent_game
    # The token does not show a final move that leaves the state unchanged.
    if opponent_game.is_terminated and opponent_game.moves[-1].state == opponent_game.state:
        lines.append([(_format_last_move(opponent_game), OPPONENT)])
    if not opponent_game.is_finished:
        policy_description = "best" if duel.opponent_remaining_value is None else "its own"
        lines.append(
            [(f"It was stopped, and credited with {policy_description} play from there.", MUTED)]
        )
    elif not (duel.player_game.is_terminated and opponent_game.is_terminated):
        lines.append([("Scores include best play from the last move on.", MUTED)])
    if duel.opponent.game_count > 1:
        match_score_text = duel.format_match_score() + ("." if duel.is_match_over else ". Press n.")
        lines += [[(match_score_text, TEXT | BOLD)], duel.format_match_summary()]
    return lines


def format_score_rows(duel: Duel) -> list[list[Line]]:
    """Return table rows that split both scores into optimal return, regret and luck."""
    games, decimals = (duel.player_game, duel.opponent_game), duel.player_game.world.decimals
    analyses = analyze_game(duel.player_game), duel.opponent_analysis
    scores = ["Score", *(format_number(analysis.score, decimals) for analysis in analyses)]
    return [
        ["", "YOU", "BOT"],
        [[("Moves", MUTED)], *([(str(len(game.moves)), MUTED)] for game in games)],
        [
            "Best play",
            *(format_number(analysis.optimal_return, decimals) for analysis in analyses),
        ],
        ["Mistakes", *(format_number(-analysis.regret, decimals) for analysis in analyses)],
        [
            "Luck",
            *(format_number(analysis.luck, decimals, show_sign=True) for analysis in analyses),
        ],
        [[(cell, ACCENT | BOLD)] for cell in scores],
    ]
