"""The `review` command, which analyzes a saved game or a saved race on a hidden map."""

from argparse import Namespace
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

from snaketd.cli.output import Printer, print_json
from snaketd.files import read_json
from snaketd.formatting import format_count, format_number
from snaketd.games.coach import (
    format_destination,
    format_game_summary,
    format_luck_breakdown,
    format_recommended_actions,
    format_score_breakdown,
    get_optimal_actions,
)
from snaketd.games.game import Game
from snaketd.games.game_file import MAX_FILE_BYTES, parse_game
from snaketd.games.race import Race, RaceParticipant
from snaketd.games.race_benchmark import (
    RUN_COUNT,
    BenchmarkResult,
    compute_player_recent_score,
    format_benchmark_description,
    get_episode_limit,
    iter_benchmark_results,
)
from snaketd.games.race_file import is_race_data, parse_race
from snaketd.games.race_results import (
    compute_coverage,
    format_race_result,
    format_score,
    solve_race,
)
from snaketd.games.regret import analyze_game

MAX_LISTED_MOVE_COUNT = 500


def _review_race(arguments: Namespace, race: Race) -> None:
    """Print a saved race, as text or JSON.

    An unfinished race shows nothing about its map, which must stay hidden in case it is resumed.
    """
    benchmarks = deque(iter_benchmark_results(race), maxlen=1)[0] if race.is_finished else []
    if arguments.json:
        print_json(_build_race_json_data(race, benchmarks))
    else:
        _print_race(Printer(arguments), race, benchmarks)


def _build_race_json_data(race: Race, benchmarks: list[BenchmarkResult]) -> dict[str, Any]:
    config, is_finished = race.config, race.is_finished
    benchmark_data = is_finished and {
        "form": compute_player_recent_score(race),
        "runs": RUN_COUNT,
        "limit": get_episode_limit(config),
        "episodes": {benchmark.method: benchmark.episodes_to_match for benchmark in benchmarks},
    }
    return {
        "world": config.world.name,
        "command": config.command,
        "seed": config.seed,
        "level": config.level,
        "episodes": config.episode_count,
        "cap": config.max_steps,
        "finished": is_finished,
        "optimum": solve_race(config).expected_score if is_finished else None,
        "you": _build_participant_json_data(race, race.player),
        "learner": {
            "method": config.method_name,
            **_build_participant_json_data(race, race.opponent),
        },
        "match": benchmark_data or None,
    }


def _build_participant_json_data(race: Race, participant: RaceParticipant) -> dict[str, Any]:
    finished_episodes = [episode for episode in participant.episodes if episode.is_over]
    score_data = {
        "scores": participant.scores,
        "total": participant.total_score,
        "moves": [len(episode.observations) for episode in finished_episodes],
    }
    if not race.is_finished:
        return score_data
    coverage = compute_coverage(participant)
    coverage_data = {
        "met": coverage.visited_count,
        "reachable": coverage.reachable_count,
        "missed": coverage.unvisited_states,
    }
    return {**score_data, **coverage_data, "missed_things": dict(coverage.unvisited_landmarks)}


def _print_race(printer: Printer, race: Race, benchmarks: list[BenchmarkResult]) -> None:
    """Print each episode's scores and, if the race is finished, its result and benchmarks."""
    config, participants = race.config, (race.player, race.opponent)
    names = "you", config.method_title
    limits_text = (
        format_count(config.episode_count, "episode")
        + f" of up to {format_count(config.max_steps, 'move')}"
    )
    printer.print_lines(f"{config.world.name}, blind ({config.level}): {limits_text}", "")
    rows = [["episode", *names, ""]]
    for index, episode in enumerate(race.player.episodes[: len(race.player.scores)]):
        scores = [format_score(config, participant.scores[index]) for participant in participants]
        rows.append([str(index + 1), *scores, "" if episode.give_up_index is None else "given up"])
    if race.player.scores:
        printer.print_table(rows)
    if not race.is_finished:
        printer.print_paragraphs(
            "", "The race is unfinished, so the map stays hidden. Resume it from History."
        )
        return
    optimal_score_text = format_score(config, solve_race(config).expected_score)
    printer.print_paragraphs(
        "", format_race_result(race), f"Optimal play averages {optimal_score_text} an episode."
    )
    for name, participant in zip(("You", names[1]), participants, strict=True):
        coverage = compute_coverage(participant)
        coverage_text = (
            f"{coverage.visited_count} of {format_count(coverage.reachable_count, 'state')}"
        )
        printer.print_paragraphs(
            f"{name} visited {coverage_text}, and missed {coverage.unvisited_text}."
        )
    printer.print_lines("")
    printer.print_table(
        [
            ["method", "episodes to match you"],
            *([benchmark.title, benchmark.text] for benchmark in benchmarks),
        ]
    )
    printer.print_paragraphs("", format_benchmark_description(race))
    printer.print_lines("", config.command)


def run_command(arguments: Namespace) -> None:
    path = Path(arguments.game)
    content = read_json(path, MAX_FILE_BYTES)
    if is_race_data(content):
        _review_race(arguments, parse_race(path, content))
    else:
        _review_game(arguments, parse_game(path, content))


def _review_game(arguments: Namespace, game: Game) -> None:
    """Print a saved game's moves with their regret and luck, and the totals, as text or JSON.

    Text output for a game of more than `MAX_LISTED_MOVE_COUNT` moves lists only the costliest.
    """
    world, result = game.world, analyze_game(game)
    totals = {
        "par": result.optimal_return,
        "mistakes": result.regret,
        "luck": result.luck,
        "return": result.discounted_return,
        "remaining": result.remaining_value,
    }
    if arguments.json:
        moves = [
            {
                "state": graded_move.move.state,
                "action": graded_move.move.action,
                "reward": graded_move.move.reward,
                "next_state": graded_move.move.next_state,
                "best": get_optimal_actions(world, graded_move.move.state),
                "regret": graded_move.regret,
                "luck": graded_move.luck,
                "discount": graded_move.discount,
                "expected_score": graded_move.expected_score,
            }
            for graded_move in result.moves
        ]
        print_json(
            {
                "world": world.name,
                "finished": game.is_finished,
                **totals,
                "start_luck": result.start_luck,
                "move_limit": game.move_limit,
                "hints": game.hint_count,
                "undos": game.undo_count,
                "moves": moves,
            }
        )
        return
    printer, format_value = Printer(arguments), partial(format_number, decimals=world.decimals)
    status_parts = [
        format_count(len(game.moves), "move"),
        "finished" if game.is_finished else "unfinished",
        game.assistance_text and f"with {game.assistance_text}",
    ]
    printer.print_lines(f"{world.name}: {', '.join(filter(None, status_parts))}", "")
    rows = [["move", "from", "chose", "to", "best", "cost", "luck", "expected score"]]
    move_indices = (
        range(len(result.moves))
        if len(result.moves) <= MAX_LISTED_MOVE_COUNT
        else sorted(result.rank_mistakes()[:MAX_LISTED_MOVE_COUNT])
    )
    if len(move_indices) < len(result.moves):
        printer.print_lines(
            f"Only the {format_count(len(move_indices), 'costliest move')}; --json gives them all."
        )
    for index in move_indices:
        move, regret, luck, _, expected_score = result.moves[index]
        move_cells = [
            world.spec.format_state(move.state),
            world.action_names[move.action],
            format_destination(world, move),
        ]
        regret_cells = ["", ""]
        if regret:
            regret_cells = [format_recommended_actions(world, move.state), format_value(regret)]
        score_cells = [format_value(luck, show_sign=True), format_value(expected_score)]
        rows.append([str(index + 1), *move_cells, *regret_cells, *score_cells])
    printer.print_table(rows)
    printer.print_lines("")
    printer.print_pairs(
        (name.capitalize(), format_value(value))
        for name, value in totals.items()
        if name != "remaining" or not game.is_terminated
    )
    summary_paragraphs = (
        format_game_summary(world, result),
        format_score_breakdown(game, result),
        format_luck_breakdown(world, result),
    )
    printer.print_paragraphs("", *filter(None, summary_paragraphs))
