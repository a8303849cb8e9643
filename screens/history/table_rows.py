"""Formatting of saved games and races as rows of the History table."""

from snaketd.errors import InputError
from snaketd.files import format_modified_time
from snaketd.formatting import format_number
from snaketd.games.duel import Duel
from snaketd.games.game import Game
from snaketd.games.game_file import SavedGame
from snaketd.games.race_config import FOG_LEVEL
from snaketd.games.race_file import SavedRace
from snaketd.games.race_results import compute_margin, format_score
from snaketd.games.regret import analyze_game
from snaketd.rendering.terminal.canvas import Span
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, SUCCESS, TEXT
from snaketd.screens.widgets.virtual_table import TableColumn

COLUMNS = [
    TableColumn("when", 13),
    TableColumn("world", 15),
    TableColumn("moves", 5, is_numeric=True),
    TableColumn("score", 8, is_numeric=True),
    TableColumn("mistakes", 9, is_numeric=True),
    TableColumn(""),
]


def format_game_cells(saved_game: SavedGame) -> list[list[Span]]:
    """Return the spans of each of `COLUMNS` for `saved_game`."""
    game, foreground = saved_game.game, TEXT if saved_game.game.is_finished else SUCCESS
    regret_text = _format_regret(game)
    score = format_number(game.score, max(0, game.world.decimals - 2))
    if game.move_limit:
        has_exact_score = game.is_finished and game.world.is_small and regret_text
        score = format_number(
            analyze_game(game).score if has_exact_score else game.score, game.world.decimals
        )
    opponent_text = ""
    if game.opponent:
        opponent_text = f"{_format_duel_result(game) if regret_text else 'v'} {game.opponent.name}"
    status_text = "" if game.is_finished else "unfinished"
    details = ", ".join(filter(None, [status_text, game.assistance_text, opponent_text]))
    cell_texts = game.world.name, str(len(game.moves)), score, regret_text
    return [
        [(format_modified_time(saved_game.path), MUTED)],
        *([(text, foreground)] for text in cell_texts),
        [(f" {details}", MUTED)],
    ]


def _format_regret(game: Game) -> str:
    """Format the total regret of `game`.

    Return "-" if the world is too large to solve quickly, and "" if solving raises `InputError`.
    """
    try:
        if not game.world.is_small:
            return "-"
        return format_number(analyze_game(game).regret, game.world.decimals)
    except InputError:
        return ""


def _format_duel_result(game: Game) -> str:
    """Return "beat", "lost to" or "drew with" for the player's result in a duel.

    Return "v" (versus) if `game` is unfinished, or its world is too large to solve quickly.
    """
    return (
        _format_result_verb(Duel(game).margin) if game.is_finished and game.world.is_small else "v"
    )


def _format_result_verb(margin: float) -> str:
    return "beat" if margin > 0 else "lost to" if margin < 0 else "drew with"


def format_race_cells(saved_race: SavedRace, is_best: bool) -> list[list[Span]]:
    """Return the spans of each of `COLUMNS` for `saved_race`."""
    race, config = saved_race.race, saved_race.race.config
    status_text = f"unfinished, {len(race.player.scores)}/{config.episode_count}"
    if race.is_finished:
        status_text = f"{_format_result_verb(compute_margin(race))} {config.method_title}"
    level = "blind" if config.level == FOG_LEVEL else config.level
    detail_spans = [(f" {level}, {status_text}, seed {config.seed}", MUTED)]
    name = config.world_family if config.has_random_world else config.world.name
    move_count = sum(len(game.moves) for game in race.player.games)
    foreground = TEXT if race.is_finished else SUCCESS
    cell_texts = name, str(move_count), format_score(config, race.player.total_score)
    best_marker = [(" best!", ACCENT | BOLD)] * is_best
    return [
        [(format_modified_time(saved_race.path), MUTED)],
        *([(text, foreground)] for text in cell_texts),
        [],
        best_marker + detail_spans,
    ]
