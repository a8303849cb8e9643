"""Lesson facts about the student's games. "The latest game" is the last one with a move."""

from statistics import fmean

from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import fact, format_fact_value
from snaketd.games.regret import analyze_game

MAX_DISPLAYED_TERMS = 6


@fact("return")
def compute_game_return(step_state: StepState) -> float:
    """Return the discounted return of the latest game."""
    return analyze_game(step_state.get_played_games()[-1]).discounted_return


@fact("return-sum")
def format_return_sum(step_state: StepState) -> str:
    """Format the latest game's return as a sum, such as `-1 - 0.5×1 + 0.25×10`."""
    game, terms = step_state.get_played_games()[-1], []
    for move_index, move in enumerate(game.moves):
        discount = game.world.gamma**move_index
        factor = "" if discount == 1 else f"{format_fact_value(discount)}×"
        sign = "-" if move.reward < 0 else "+"
        terms.append(f"{sign} {factor}{format_fact_value(abs(move.reward))}")
    terms[0] = terms[0].replace(" ", "").removeprefix("+")
    return " ".join(terms if len(terms) <= MAX_DISPLAYED_TERMS else [*terms[:3], "…", terms[-1]])


@fact("moves")
def count_moves(step_state: StepState) -> int:
    """Return the number of moves so far in the current game."""
    return len(step_state.game.moves) if step_state.game else 0


@fact("last-reward")
def get_last_reward(step_state: StepState) -> float:
    """Return the reward of the latest move."""
    return step_state.get_played_games()[-1].moves[-1].reward


@fact("mistakes")
def compute_game_regret(step_state: StepState) -> float:
    """Return the regret of the latest game: the expected cost of its suboptimal actions."""
    return analyze_game(step_state.get_played_games()[-1]).regret


@fact("games")
def count_finished_games(step_state: StepState) -> int:
    """Return the number of games that the student has finished in the lesson's current world."""
    return sum(game.is_finished for game in step_state.games)


@fact("returns")
def format_recent_returns(step_state: StepState) -> str:
    """Format the discounted returns of the last `MAX_DISPLAYED_TERMS` games as a list."""
    return ", ".join(
        format_fact_value(analyze_game(game).discounted_return)
        for game in step_state.get_played_games()[-MAX_DISPLAYED_TERMS:]
    )


@fact("mean-return")
def compute_mean_return(step_state: StepState) -> float:
    """Return the mean discounted return of the student's games that have at least one move."""
    return fmean(analyze_game(game).discounted_return for game in step_state.get_played_games())
