"""Text for a game's moves, progress and score."""

from snaketd.formatting import format_compact, format_count, format_number
from snaketd.games.coach import format_destination
from snaketd.games.game import Game
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import DIM, MUTED
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.worlds.world import World, WorldTransition

MAX_LISTED_MOVE_COUNT = 30  # the Review screen lists every move


def format_game_score(game: Game) -> str:
    if game.move_limit:
        return format_number(game.score, game.world.decimals)
    return format_compact(game.score)


def format_game_progress(game: Game) -> str:
    move_count_text = format_count(len(game.moves), "move")
    if game.move_limit and not game.is_finished:
        move_count_text = f"Move {len(game.moves) + 1} of {game.move_limit}"
    # With a move limit, the final score also includes the value of the last state.
    score_label = "Earned" if game.move_limit else "Score"
    return f"{move_count_text}  {score_label} {format_game_score(game)}"


def format_move_action(world: World, move: WorldTransition) -> str:
    return world.spec.format_action_phrase(world.action_names[move.action])


def format_move_path(world: World, move: WorldTransition) -> str:
    """Format the states of `move`, including any snake, ladder or fall: "7 → 13↑89"."""
    format_state = get_renderer(world).format_short_label
    destination_text = (
        format_destination(world, move) if move.terminated else format_state(move.next_state)
    )
    if world.get_landing_state(move) != move.next_state:
        destination_text = world.format_landing(move)
    return f"{format_state(move.state)} → {destination_text}"


def format_move_history(game: Game) -> list[Line]:
    """Format the most recent moves, one per line, newest first."""
    world, lines = game.world, list[Line]()
    digit_count = len(str(len(game.moves)))
    for move_number in range(len(game.moves), 0, -1)[:MAX_LISTED_MOVE_COUNT]:
        move = game.moves[move_number - 1]
        separator = ": " if world.action_names[move.action].isdecimal() else " "
        move_text = format_move_action(world, move) + separator + format_move_path(world, move)
        reward_text = f"  {format_compact(move.reward, show_sign=True)}" if move.reward else ""
        move_span = (move_text, get_renderer(world).get_move_color(move))
        lines.append([(f"{move_number:>{digit_count}} ", DIM), move_span, (reward_text, MUTED)])
    return [[("Moves so far", MUTED)], *lines] if lines else []
