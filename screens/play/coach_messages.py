"""Text of the coach, which grades a player's moves against Q*: hints, feedback and summaries."""

import numpy as np

from snaketd.formatting import format_compact, format_count, format_number
from snaketd.games import coach
from snaketd.games.game import Game, get_available_actions
from snaketd.games.regret import GameAnalysis, compute_optimal_values
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, ERROR, MUTED, SUCCESS, TEXT
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.screens.widgets.text_views import format_key_values
from snaketd.worlds.world import World

MAX_HINTED_ACTION_COUNT = 6


def format_hint(game: Game) -> list[Line]:
    """Format the current state's optimal actions and highest Q* values.

    If there is a suboptimal action, also explain why the best such action is worse.
    """
    world, state, names = game.world, game.state, game.world.action_names
    q = compute_optimal_values(world).q[state]
    optimal_actions = coach.get_optimal_actions(world, state)
    ranked_actions = sorted(
        get_available_actions(world, state),
        key=lambda action: (action not in optimal_actions, -q[action]),
    )
    listed_actions = sorted(ranked_actions[:MAX_HINTED_ACTION_COUNT])
    labels = [f"{name}:" if name.isdecimal() else name for name in names]
    value_texts = [
        f"{labels[action]} {format_number(q[action], world.decimals)}" for action in listed_actions
    ]
    lines: list[Line] = [
        [(f"Hint: {coach.format_recommended_actions(world, state)}.", SUCCESS | BOLD)]
    ]
    lines += ["  ".join(value_texts[index : index + 2]) for index in range(0, len(value_texts), 2)]
    if suboptimal_actions := [
        action for action in get_available_actions(world, state) if action not in optimal_actions
    ]:
        best_suboptimal_action = max(suboptimal_actions, key=q.__getitem__)
        reason = coach.explain_action_gap(
            world, state, best_suboptimal_action, coach.get_recommended_actions(world, state)[0]
        )
        action_phrase = coach.format_action_phrases(world)[best_suboptimal_action]
        lines.append([(f"Why not {action_phrase}? {reason}", MUTED)])
    return lines


def format_move_feedback(game: Game) -> Line:
    """Format whether the last move was optimal, or an introduction if there is no move yet."""
    if not game.moves:
        return [("Coach: I will judge each move.", SUCCESS)]
    last_move = game.moves[-1]
    is_mistake = compute_optimal_values(game.world).regret[last_move.state][last_move.action] > 0
    feedback = coach.format_move_feedback(game.world, last_move)
    return [(f"Coach: {feedback}", ERROR if is_mistake else SUCCESS)]


def format_game_introduction(game: Game) -> list[Line]:
    """Format the game's objective and, if it has a move limit, how it is scored.

    The objective is omitted in a world with a die, where `LastMoveView` shows it.
    """
    renderer = get_renderer(game.world)
    objective = renderer.objective_text or game.world.description
    # In a world with a die, `LastMoveView` shows the objective.
    sentences = [objective] if objective and not renderer.has_die else []
    if game.move_limit:
        discount_text = (
            f"Each move counts {format_compact(game.world.gamma)} times as much as the one before."
        )
        sentences.append(
            f"A game here is {game.move_limit} moves; the rest is valued exactly. {discount_text}"
        )
    return [[(sentence, MUTED)] for sentence in sentences]


def format_game_totals(world: World, results: list[GameAnalysis]) -> Line:
    """Format the score, regret and luck, each summed over the games in `results`."""
    totals = np.sum([(result.score, -result.regret, result.luck) for result in results], axis=0)
    score, regret, luck = (format_number(total, max(0, world.decimals - 1)) for total in totals)
    game_count_text = format_count(len(results), "game")
    return [
        (f"{game_count_text}: you scored {score}, with mistakes {regret} and luck {luck}.", TEXT)
    ]


def format_game_result(game: Game, analysis: GameAnalysis) -> list[Line]:
    """Format how `game` ended, and its score as optimal return minus regret plus luck.

    Luck is the part of the score due to random outcomes.
    """
    world, decimals = game.world, game.world.decimals
    outcome_text = world.get_event(game.moves[-1]).headline or "Episode over."
    outcome_text = outcome_text if game.is_terminated else "Out of moves."
    score_label = "Your score" if world.gamma == 1 else "Discounted score"
    score_line, optimal_return_line, regret_line, luck_line = format_key_values(
        (score_label, format_number(analysis.score, decimals), ACCENT | BOLD),
        ("Best play averages", format_number(analysis.optimal_return, decimals), TEXT | BOLD),
        (
            "Your mistakes",
            format_number(-analysis.regret, decimals),
            ERROR if analysis.regret else SUCCESS,
        ),
        ("Your luck", format_number(analysis.luck, decimals, show_sign=True)),
    )
    summary_text = f"{outcome_text} {format_count(len(game.moves), 'move')}."
    has_ended_in_hazard = (
        game.is_terminated and get_renderer(world).get_move_color(game.moves[-1]) == ERROR
    )
    heading = [
        (summary_text, ERROR | BOLD)
        if has_ended_in_hazard
        else (f"★ {summary_text}", ACCENT | BOLD)
    ]
    return [heading, "", score_line, optimal_return_line, "", regret_line, luck_line]


def format_score_breakdown(game: Game, analysis: GameAnalysis) -> list[Line]:
    """Format the coach's explanation of the score, and a suggestion for the next key."""
    lines: list[Line] = [[(coach.format_game_summary(game.world, analysis), TEXT | BOLD)]]
    parts = (
        coach.format_score_breakdown(game, analysis),
        coach.format_luck_breakdown(game.world, analysis),
    )
    lines += [[(part, MUTED)] for part in parts if part]
    if game.assistance_text:
        lines.append([(f"Played with {game.assistance_text}.", MUTED)])
    perfect_game_hint = "Can an agent learn that? Press a."
    return [
        *lines,
        "",
        [("r shows which moves cost you." if analysis.regret else perfect_game_hint, MUTED)],
    ]
