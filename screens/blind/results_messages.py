"""Text and the score chart for a finished race."""

from collections.abc import Sequence

import numpy as np

from snaketd.chart import Chart, Series
from snaketd.formatting import format_count
from snaketd.games.race import Race
from snaketd.games.race_benchmark import BenchmarkResult
from snaketd.games.race_results import (
    Coverage,
    compute_margin,
    format_race_result,
    format_score,
    solve_race,
)
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.fog_of_war import supports_fog
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, OPPONENT, PLAYER, SUCCESS, TEXT
from snaketd.screens.widgets.text_views import format_key_values

# Indices of the chart colors that are closest to the tokens' colors.
PLAYER_SERIES_INDEX, AGENT_SERIES_INDEX = 1, 0


def format_race_result_line(race: Race) -> Line:
    margin = compute_margin(race)
    foreground = ACCENT if margin >= 0 else OPPONENT
    return [("★ " * (margin > 0) + format_race_result(race), foreground | BOLD)]


def format_summary_lines(
    race: Race, player_coverage: Coverage, best_score: float | None
) -> list[Line]:
    """Format the optimal score, what the player left unvisited, and the personal best.

    `best_score` is the player's best total in comparable races. It is None if there is no such
    race, or if this race does not count toward a personal best.
    """
    config = race.config
    optimal_score_text = format_score(config, solve_race(config).expected_score)
    lines: list[Line] = [
        [(f"With the map, best play averages {optimal_score_text} an episode.", MUTED)]
    ]
    lines.append([(f"You missed {player_coverage.unvisited_text}.", TEXT)])
    if best_score is None:
        message = "Your best here so far; s tries to beat it."
        if config.has_random_world:
            message = "Bests are set on worlds new to you; n brings another."
        return [*lines, [(message, MUTED)]]
    best_score_text = format_score(config, best_score)
    if race.player.total_score > best_score:
        return [*lines, [(f"★ A personal best! It was {best_score_text}.", SUCCESS | BOLD)]]
    return [*lines, [(f"Your best here is {best_score_text}.", MUTED)]]


def format_share_code_line(race: Race) -> Line:
    return [("Share it: ", MUTED), (race.config.command, TEXT | BOLD)]


def format_coverage_lines(
    race: Race, coverages: Sequence[Coverage], selected_index: int
) -> list[Line]:
    """Format how many states each participant visited, followed by the map's legend.

    `coverages` holds the player's, then the agent's. The one at `selected_index` is highlighted.
    """
    lines: list[Line] = []
    participants = zip(
        ("You", race.config.method_title), (PLAYER, OPPONENT), coverages, strict=True
    )
    for index, (name, foreground, coverage) in enumerate(participants):
        coverage_text = (
            f" visited {coverage.visited_count:,} of "
            f"{format_count(coverage.reachable_count, 'state')}, "
            f"and missed {coverage.unvisited_text}."
        )
        lines.append(
            [(name, foreground | BOLD), (coverage_text, TEXT)]
            if index == selected_index
            else [(name + coverage_text, MUTED)]
        )
    legend = (
        "Unvisited cells are dimmed."
        if supports_fog(race.config.world)
        else "The map shows the actions tried, and = for several."
    )
    return [*lines, "", [(legend, MUTED)]]


def format_benchmark_lines(race: Race, results: Sequence[BenchmarkResult]) -> list[Line]:
    """Format how many episodes each method needs to match the player's score."""
    rows = [
        (result.title, result.text, TEXT | BOLD if result.is_done else MUTED) for result in results
    ]
    player_row = ("You", str(race.config.episode_count), PLAYER | BOLD)
    return [[("Episodes to match you", TEXT | BOLD)], *format_key_values(player_row, *rows)]


def create_score_chart(race: Race) -> Chart:
    """Chart both participants' scores by episode, with the optimal score for reference."""
    config = race.config
    episodes = np.arange(1.0, config.episode_count + 1)
    series = [
        Series("You", episodes, np.array(race.player.scores), color_index=PLAYER_SERIES_INDEX),
        Series(
            config.method_title,
            episodes,
            np.array(race.opponent.scores),
            color_index=AGENT_SERIES_INDEX,
        ),
    ]
    return Chart(
        "Score", "episode", series, reference_lines={"best play": solve_race(config).expected_score}
    )
