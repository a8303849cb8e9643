"""Feedback text that explains a player's moves with the optimal values."""

from typing import NamedTuple

from snaketd.formatting import format_compact, format_number
from snaketd.games.game import Game
from snaketd.games.regret import GameAnalysis, compute_optimal_values
from snaketd.worlds.world import World, WorldTransition

MAX_LISTED_ACTIONS = 4


class OutcomeSummary(NamedTuple):
    """One possible outcome of an action."""

    text: str
    probability: float
    value: float  # r + γ V*(s')


def summarize_outcomes(world: World, state: int, action: int) -> list[OutcomeSummary]:
    """Return a summary of each outcome of `action` in `state`, in the world's outcome order."""
    values, summaries = compute_optimal_values(world).values, []
    for transition in world.get_transitions(state, action):
        value = transition.reward + (
            0.0 if transition.terminated else world.gamma * values[transition.next_state]
        )
        probability = float(world.table.probability[state, action, transition.outcome_index])
        summaries.append(OutcomeSummary(world.format_landing(transition), probability, value))
    return summaries


def get_optimal_actions(world: World, state: int) -> list[int]:
    regrets = compute_optimal_values(world).regret[state]
    return [action for action, regret in enumerate(regrets) if regret == 0]


def get_recommended_actions(world: World, state: int) -> list[int]:
    """Return the optimal actions in `state`, excluding no-ops unless all are no-ops.

    A no-op leaves the state unchanged with reward 0, like a stake of 0. It can tie for optimal, but
    repeating it never ends the game.
    """
    optimal_actions = get_optimal_actions(world, state)
    useful_actions = [action for action in optimal_actions if not _is_no_op(world, state, action)]
    return useful_actions or optimal_actions


def _is_no_op(world: World, state: int, action: int) -> bool:
    return all(
        move.next_state == state and not (move.reward or move.terminated)
        for move in world.get_transitions(state, action)
    )


def format_destination(world: World, move: WorldTransition) -> str:
    """Format the next state of `move`, or its result if it terminates in place (blackjack)."""
    if move.terminated and move.next_state == move.state:
        return world.format_landing(move)
    return world.spec.format_state(move.next_state)


def format_action_phrases(world: World) -> list[str]:
    return [world.spec.format_action_phrase(name) for name in world.action_names]


def format_recommended_actions(world: World, state: int) -> str:
    names = [world.action_names[action] for action in get_recommended_actions(world, state)]
    if len(names) > MAX_LISTED_ACTIONS:
        return f"{', '.join(names[:2])} or {len(names) - 2} others"
    return " or ".join(names)


def format_move_feedback(world: World, move: WorldTransition) -> str:
    """Return a sentence on whether `move` was optimal and, if not, its regret and the reason."""
    name = format_action_phrases(world)[move.action]
    regret = compute_optimal_values(world).regret[move.state][move.action]
    if world.has_unavailable_actions and world.action_mask[move.state].sum() == 1:
        return f"{name} was the only choice."
    recommended_actions = get_recommended_actions(world, move.state)
    if move.action in recommended_actions:
        verdict = "best" if len(recommended_actions) == 1 else "as good as any"
        return f"{name} was {verdict}."
    if regret == 0:
        return f"{name} cost nothing, but gets you nowhere."
    explanation = explain_action_gap(world, move.state, move.action, recommended_actions[0])
    return f"{name} cost {format_number(regret, world.decimals)}. {explanation}"


def explain_action_gap(world: World, state: int, worse_action: int, better_action: int) -> str:
    """Return a sentence that explains why `better_action` has a higher Q* than `worse_action`.

    It compares the two outcomes of deterministic actions, and otherwise names the outcome that
    contributes most to the difference.
    """
    q, names = compute_optimal_values(world).q[state], format_action_phrases(world)
    worse_name, better_name = names[worse_action], names[better_action]
    worse_outcomes = summarize_outcomes(world, state, worse_action)
    better_outcomes = summarize_outcomes(world, state, better_action)

    def get_probability(outcome: OutcomeSummary, outcomes: list[OutcomeSummary]) -> float:
        return sum(other.probability for other in outcomes if other.text == outcome.text)

    def get_probability_gap(outcome: OutcomeSummary) -> float:
        return get_probability(outcome, better_outcomes) - get_probability(outcome, worse_outcomes)

    if len(worse_outcomes) == len(better_outcomes) == 1:
        worse_text, better_text = (
            f"{outcome.text}, value {format_number(outcome.value, world.decimals)}"
            for outcome in worse_outcomes + better_outcomes
        )
        return f"It leads to {worse_text}; {better_name} leads to {better_text}."
    differing_outcomes = [
        outcome
        for outcome in worse_outcomes + better_outcomes
        if abs(get_probability_gap(outcome)) > 1e-12
    ]
    if not differing_outcomes:
        return f"{better_name} pays more for the same outcomes."
    # The gap in Q* is the sum over outcomes of (probability gap) × (value - baseline).
    better_q, worse_q = q[better_action], q[worse_action]
    baseline = better_q if worse_q == -float("inf") else (better_q + worse_q) / 2
    main_outcome = max(
        differing_outcomes,
        key=lambda outcome: get_probability_gap(outcome) * (outcome.value - baseline),
    )
    value_text = format_number(main_outcome.value, world.decimals)
    outcome_text = f"{main_outcome.text} (value {value_text})"
    better_percent = f"{get_probability(main_outcome, better_outcomes):.0%}"
    worse_percent = f"{get_probability(main_outcome, worse_outcomes):.0%}"
    if main_outcome.value >= baseline:
        comparison = f"{better_percent} of the time, {worse_name} {worse_percent}"
        return f"{better_name} reaches {outcome_text} {comparison}."
    return f"It risks {outcome_text} {worse_percent} of the time, {better_name} {better_percent}."


def format_magnitude(world: World, value: float) -> str:
    """Format `abs(value)` briefly, such as 3 or 4.7, without rounding a nonzero value to 0."""
    magnitude = round(abs(value), max(0, world.decimals - 1))
    return format_compact(magnitude) if magnitude else f"{abs(value):.1g}"


def format_game_summary(world: World, analysis: GameAnalysis) -> str:
    """Summarize a game's regret and luck in one sentence."""
    if not analysis.moves:
        return "No move has been made."
    if world.n_actions == 1:
        skill_text = "There was nothing to choose"
    elif analysis.regret:
        skill_text = f"Mistakes cost you {format_magnitude(world, analysis.regret)}"
    else:
        skill_text = "You played perfectly"
    if is_negligible(world, analysis.luck):
        return f"{skill_text}."
    return f"{skill_text}; {format_luck(world, analysis.luck)}."


def format_luck_breakdown(world: World, analysis: GameAnalysis) -> str:
    """Return a sentence that splits a game's luck between its start state and its moves.

    Return "" if the start state contributed no luck.
    """
    if is_negligible(world, analysis.start_luck):
        return ""
    if is_negligible(world, analysis.luck - analysis.start_luck):
        return "The luck was all in where you started."
    start_text, moves_text = (
        format_number(value, world.decimals, show_sign=True)
        for value in (analysis.start_luck, analysis.luck - analysis.start_luck)
    )
    return f"Luck: {start_text} at the start, {moves_text} after it."


def format_score_breakdown(game: Game, analysis: GameAnalysis) -> str:
    """Return a sentence that splits a truncated game's score into return and remaining value.

    Return "" if `game` has terminated or is unfinished.
    """
    if game.is_terminated or not game.is_finished:
        return ""
    return_text, remaining_text = (
        format_number(value, game.world.decimals)
        for value in (analysis.discounted_return, analysis.remaining_value)
    )
    return f"Your moves earned {return_text}, and optimal play from there adds {remaining_text}."


def format_luck(world: World, luck: float) -> str:
    verb = "gave" if luck > 0 else "cost"
    return f"{world.spec.randomness_source} {verb} you {format_magnitude(world, luck)}"


def is_negligible(world: World, value: float) -> bool:
    """Return whether `value` is NaN or within rounding error of 0, at the world's reward scale."""
    return not abs(value) > 1e-9 * float(abs(world.distinct_rewards).max())
