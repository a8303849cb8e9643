"""Questions about one update: given the transitions, compute the target and the new value."""

import math
import random
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, pairwise
from statistics import fmean
from typing import Any, NamedTuple

from snaketd.algorithms.common.agent import NO_ACTION, Transition
from snaketd.algorithms.common.update_log import (
    EXPECTED_TERM,
    MAX_TERM,
    REWARD_TERM,
    SAMPLED_TERM,
    TERMINAL_TERM,
    ValueUpdate,
)
from snaketd.algorithms.config.options import ON
from snaketd.algorithms.config.settings import Settings
from snaketd.array_types import FloatArray
from snaketd.course.drills import calculation, common_mistakes
from snaketd.course.drills.answers import FLOAT_TOLERANCE, ExpectedAnswer
from snaketd.course.drills.calculation import (
    LoggedUpdate,
    ValueFormatter,
    format_decimal,
    format_table_entry,
    get_finite_values,
    parse_updates,
)
from snaketd.course.drills.common_mistakes import CommonMistake
from snaketd.course.drills.problems import (
    METHOD_OPTION_CHOICES,
    VALUE_ITERATION,
    EpisodeSampler,
    Problem,
    choose_random,
    create_default_world,
    get_episode_states,
    sample_options,
    sample_table,
)
from snaketd.errors import create_unknown_name_error
from snaketd.training.inspection.snapshot import Snapshot
from snaketd.worlds.world import World

DRILL_METHODS = tuple(method for method in METHOD_OPTION_CHOICES if method != VALUE_ITERATION)
MAX_DISPLAYED_REWARDS = 6  # the tail of a longer return is given as one number
MAX_DECIMALS = 6  # a mistake that is invisible at this precision is ignored
MAX_DISPLAYED_ROW_LENGTH = 8  # for a longer Q-table row, only the max or mean is given


@dataclass(frozen=True)
class Question:
    """A question about one update, with its expected answers and its worked solution."""

    method: str
    transition_text: str  # such as "A → reward 2 → B"
    given_values: list[tuple[str, str]]  # (name, value): table entries, distractors, α and γ
    target: ExpectedAnswer
    new_value: ExpectedAnswer
    calculation_lines: list[str]
    decimals: int  # the precision required of an answer
    world: World
    updated_state: int  # the state whose value is asked for
    last_next_state: int  # the next state of the last transition


class UpdateContext(NamedTuple):
    """A logged update, with the table, transitions and settings needed to ask about it."""

    world: World
    settings: Settings
    table: FloatArray  # before the update
    transitions: list[Transition]  # the known transitions; the last triggered the update
    update: LoggedUpdate
    change: ValueUpdate  # the change that the question asks about
    epsilon: float | None


def generate_drill_question(method: str, seed: int, question_index: int = 0) -> Question:
    """Generate question `question_index` of the infinite sequence for `method` and `seed`.

    Each common mistake gives a distinct answer, so a wrong answer identifies its mistake.
    """
    if method not in DRILL_METHODS:
        raise create_unknown_name_error("method for a drill", method, DRILL_METHODS)
    rng = random.Random(f"{method} {seed} {question_index}")
    is_terminal = rng.random() < 0.25
    contexts = (_sample_update_context(method, is_terminal, rng) for _ in count())
    questions = (
        _build_question(context, decimals=2, rounding_tolerance=0.0)
        for context in contexts
        if _has_distinct_bootstrap_values(context)
    )
    return next(
        question
        for question in questions
        if _is_unambiguous(question.target) and _is_unambiguous(question.new_value)
    )


def create_snapshot_question(snapshot: Snapshot) -> Question | None:
    """Return a question about the latest update, or None if there is none to compute by hand."""
    settings, step = snapshot.settings, snapshot.last_transition
    if not (step and snapshot.explanation and supports_questions(settings)):
        return None
    updates = parse_updates(snapshot.explanation.update_log)
    if not updates:
        return None
    update, table = updates[0], snapshot.q.copy()
    changes = [change for logged_update in updates for change in logged_update.changes]
    for change in reversed(changes):
        table[change.state, change.action] = change.old_value
    primary_change = next(change for change in update.changes if change[:2] == update.error[:2])
    if not all(map(math.isfinite, primary_change)):
        return None
    transition = Transition(
        step.state, step.action, step.reward, step.next_state, NO_ACTION, step.terminated, False
    )
    epsilon = snapshot.exploration_rate if settings.epsilon else None
    context = UpdateContext(
        snapshot.world, settings, table, [transition], update, primary_change, epsilon
    )
    # Learned values are not round, so require enough decimals to rule out every mistake.
    for decimals in range(min(snapshot.world.decimals, MAX_DECIMALS), MAX_DECIMALS + 1):
        question = _build_question(context, decimals, rounding_tolerance=0.5 * 10**-decimals)
        if all(map(_is_distinct_from_mistakes, (question.target, question.new_value))):
            return question
    return None


def supports_questions(settings: Settings) -> bool:
    """Return whether the update of the method in `settings` can be computed by hand.

    This requires a built-in, non-batch method that moves one table toward a single discounted sum,
    without importance sampling.
    """
    if settings.method.user_agent or not settings.method.algorithm:
        return False
    algorithm = settings.algorithm
    if not (backup := algorithm.backup):
        # Without a backup diagram, accept only a Q-learning update followed by planning steps.
        return bool(algorithm.labels.extra_updates_template) and not algorithm.labels.target_formula
    mixes_returns = backup.depth == "episode" and backup.last_term_type != TERMINAL_TERM
    return not (
        mixes_returns or algorithm.uses_importance_sampling or settings.get_value("batch") == ON
    )


def _sample_update_context(method: str, is_terminal: bool, rng: random.Random) -> UpdateContext:
    """Sample a short episode and a table, and return the context of the last step's update.

    If `is_terminal`, or for Monte Carlo, the last step reaches the terminal state.
    """
    world, options = create_default_world(), sample_options(method, rng)
    needs_full_episode, has_trace = "visits" in options, "traces" in options
    length = choose_random(rng, (2, 3)) if needs_full_episode else options.get("n", 1 + has_trace)
    episode_length = length if is_terminal or needs_full_episode else length + 1
    transitions = EpisodeSampler(world, 4).sample_episode(episode_length, rng, [])[:length]
    # As a distractor, the terminal state gets a nonzero entry too, as it may in a program.
    states = sorted({*get_episode_states([transitions]), transitions[-1].next_state})
    initial_table = sample_table(world, method, states, rng)
    problem = Problem(world, method, options, initial_table, [transitions])
    table = replace(problem, episodes=[transitions[:-1]]).final_table
    update = parse_updates(problem.update_logs[-1])[0]
    epsilon = options.get("epsilon")
    return UpdateContext(
        world, problem.settings, table, transitions, update, update.changes[0], epsilon
    )


def _has_distinct_bootstrap_values(context: UpdateContext) -> bool:
    """Return whether the correct bootstrap value differs from that of every common mistake."""
    return context.update.terms[-1].value not in _compute_wrong_next_values(context).values()


def _is_distinct_from_mistakes(expected: ExpectedAnswer) -> bool:
    return all(
        abs(wrong_value - expected.value) > 2 * expected.tolerance
        for wrong_value in expected.mistake_values.values()
    )


def _is_unambiguous(expected: ExpectedAnswer) -> bool:
    """Return whether a typed answer can be matched to exactly one value of `expected`.

    The correct value must have at most 3 decimals, and the correct and mistaken values must all be
    more than twice the tolerance apart.
    """
    answers = sorted([expected.value, *expected.mistake_values.values()])
    are_distinct = all(high - low > 2 * expected.tolerance for low, high in pairwise(answers))
    return are_distinct and abs(expected.value - round(expected.value, 3)) < FLOAT_TOLERANCE


def _build_question(context: UpdateContext, decimals: int, rounding_tolerance: float) -> Question:
    """Build the question for `context`, to be answered to `decimals` decimal places.

    `rounding_tolerance` is added to the tolerance, for given values that are displayed rounded.
    """
    world, settings, change = context.world, context.settings, context.change
    terms, error, _ = context.update
    gamma, last_term = settings.effective_gamma, terms[-1]
    format_value = partial(format_decimal, decimals=decimals + 2)
    format_entry = partial(format_table_entry, world, settings.method.is_prediction)
    entry_name = format_entry(change.state, change.action)
    values = calculation.get_term_values(terms)
    given_values = {
        entry_name: format_value(change.old_value),
        format_entry(*error[:2]): format_value(error.estimate),
    }
    if len(terms) - 1 > MAX_DISPLAYED_REWARDS:
        values = [*values[:2], common_mistakes.compute_discounted_sum(values[2:], gamma)]
        formula, wrong_bootstrap_targets = "r + γ r' + γ² G", {}
        given_values["G, the return after these"] = format_value(values[-1])
    else:
        formula = calculation.format_target_formula(world, settings.method.is_prediction, terms)
        given_values |= _format_next_state_values(context, format_value)
        rewards = [term.value for term in terms if term.term_type == REWARD_TERM]
        wrong_bootstrap_targets = {
            mistake: common_mistakes.compute_discounted_sum([*rewards, next_value], gamma)
            for mistake, next_value in _compute_wrong_next_values(context).items()
        }
    if has_trace := settings.traces is not None:
        given_values[f"trace z of {entry_name}"] = format_decimal(change.weight, 6)
    given_values |= {"α": format_decimal(change.step_size, 6), "γ": format_decimal(gamma, 6)}

    target_line = calculation.format_target_line(formula, values, gamma, error.target, format_value)
    calculation_lines = [
        target_line + ", as the episode ends here" * (len(values) == 1),
        calculation.format_td_error_line(error, format_value),
        calculation.format_update_line(entry_name, change, has_trace, format_value),
    ]
    if "ε" in given_values:
        row = get_finite_values(context.table[last_term.state])
        expectation_line = calculation.format_expected_value_line(
            row, context.epsilon or 0, last_term.value, format_value
        )
        calculation_lines.insert(0, expectation_line)

    wrong_targets = wrong_bootstrap_targets | common_mistakes.compute_wrong_targets(values, gamma)
    effective_step_size = change.step_size * change.weight
    wrong_new_values = {
        mistake: change.new_value + effective_step_size * (wrong_target - error.target)
        for mistake, wrong_target in wrong_targets.items()
    }
    wrong_new_values |= common_mistakes.compute_wrong_updates(change, error.target)

    tolerance = 0.5 * 10**-decimals + rounding_tolerance
    return Question(
        method=settings.method.name,
        transition_text=_format_transitions(context),
        given_values=list(given_values.items()),
        target=_build_expected_answer("target", error.target, wrong_targets, tolerance),
        new_value=_build_expected_answer(
            f"new {entry_name}", change.new_value, wrong_new_values, tolerance
        ),
        calculation_lines=calculation_lines,
        decimals=decimals,
        world=world,
        updated_state=change.state,
        last_next_state=context.transitions[-1].next_state,
    )


def _build_expected_answer(
    name: str, correct_value: float, wrong_values: dict[CommonMistake, float], tolerance: float
) -> ExpectedAnswer:
    """Build an expected answer, dropping the mistakes that do not change `correct_value`."""
    min_difference = 3 * 10**-MAX_DECIMALS
    distinct_values = {
        mistake: float(wrong_value)
        for mistake, wrong_value in wrong_values.items()
        if abs(wrong_value - correct_value) > min_difference
    }
    return ExpectedAnswer(name, float(correct_value), distinct_values, tolerance)


def _format_transitions(context: UpdateContext) -> str:
    """Format the transitions as `state and action → rewards → next state`."""
    world, last_transition = context.world, context.transitions[-1]
    terms, error, _ = context.update
    has_actions = not context.settings.method.is_prediction
    start_text = world.spec.format_state(error.state)
    if has_actions:
        start_text += f" {world.action_names[error.action]}"
    rewards = [format_decimal(term.value) for term in terms if term.term_type == REWARD_TERM]
    if len(rewards) > MAX_DISPLAYED_REWARDS:
        return f"{start_text} → rewards {rewards[0]}, {rewards[1]} → and so on"
    reward_text = f"reward{'s' * (len(rewards) > 1)} {', then '.join(rewards)}"
    next_state_text = world.spec.format_state(last_transition.next_state)
    if terms[-1].term_type == TERMINAL_TERM:
        next_state_text += ", terminal" if last_transition.terminated else ", truncated"
    elif has_actions and (next_action := _get_next_action(context)) != NO_ACTION:
        next_state_text += f"; the next action is {world.action_names[next_action]}"
    return f"{start_text} → {reward_text} → {next_state_text}"


def _get_next_action(context: UpdateContext) -> int:
    last_term = context.update.terms[-1]
    if last_term.term_type == SAMPLED_TERM:
        return last_term.action
    return context.transitions[-1].next_action


def _format_next_state_values(
    context: UpdateContext, format_value: ValueFormatter
) -> dict[str, str]:
    """Return the next state's values that a question displays, as {label: formatted value}.

    These are the state's table row, plus ε for an expected value. If the row is too long or does
    not determine the bootstrap value, only that value is returned. A terminal state has no entries
    unless its row serves as a distractor.
    """
    world, has_state_values = context.world, context.settings.method.is_prediction
    last_term, state = context.update.terms[-1], context.transitions[-1].next_state
    row = context.table[state]
    if last_term.term_type == TERMINAL_TERM and not _compute_wrong_next_values(context):
        return {}
    is_derivable = last_term.term_type != EXPECTED_TERM or _is_epsilon_greedy_mean(context)
    if len(get_finite_values(row)) > MAX_DISPLAYED_ROW_LENGTH or not is_derivable:
        formula = calculation.format_target_formula(world, has_state_values, [last_term])
        return {formula: format_value(last_term.value)} if formula else {}
    given_values = {
        format_table_entry(world, has_state_values, state, action): format_value(value)
        for action, value in enumerate(row)
        if math.isfinite(value)
    }
    if last_term.term_type == EXPECTED_TERM:
        given_values["ε"] = format_decimal(context.epsilon or 0, 6)
    return given_values


def _is_epsilon_greedy_mean(context: UpdateContext) -> bool:
    """Return whether the target's next value is the ε-greedy expectation of its table row.

    This is false under Boltzmann exploration, or if ε has changed since the update.
    """
    last_term, epsilon = context.update.terms[-1], context.epsilon
    row = get_finite_values(context.table[last_term.state])
    return epsilon is not None and math.isclose(
        last_term.value, epsilon * fmean(row) + (1 - epsilon) * max(row), abs_tol=FLOAT_TOLERANCE
    )


def _compute_wrong_next_values(context: UpdateContext) -> dict[CommonMistake, float]:
    """Return the bootstrap value that each applicable common mistake would use."""
    term_type = context.update.terms[-1].term_type
    q_row = context.table[context.transitions[-1].next_state]
    row, next_action = get_finite_values(q_row), _get_next_action(context)
    if term_type == TERMINAL_TERM:
        if context.settings.algorithm.stores_episode or not any(row):
            return {}
        return {common_mistakes.BOOTSTRAP_FROM_TERMINAL: max(row)}
    if context.settings.method.is_prediction:
        return {}
    next_action_value: Any = None if next_action == NO_ACTION else q_row[next_action]
    wrong_values = {
        SAMPLED_TERM: {common_mistakes.MAX_INSTEAD_OF_NEXT: max(row)},
        MAX_TERM: {
            common_mistakes.NEXT_INSTEAD_OF_MAX: next_action_value,
            common_mistakes.MEAN_INSTEAD_OF_MAX: fmean(row),
        },
        EXPECTED_TERM: {
            common_mistakes.MAX_INSTEAD_OF_MEAN: max(row),
            common_mistakes.NEXT_INSTEAD_OF_MEAN: next_action_value,
            common_mistakes.UNWEIGHTED_MEAN: fmean(row),
        },
    }[term_type]
    return {mistake: float(value) for mistake, value in wrong_values.items() if value is not None}
