"""Text that shows the arithmetic of an agent's update: its target, TD error and new value.

The input is the update log: the list of `TargetTerm`, `TDError`, `ValueUpdate` and `LogScalar`
entries that an update rule appends as it runs. The screens' Update panel displays the output.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from snaketd.algorithms.common.update_log import (
    ACTOR_UPDATE,
    EXPECTED_TERM,
    IMPORTANCE_RATIO,
    MAX_TERM,
    OTHER_TABLE_TERM,
    PRIORITY,
    REWARD_TERM,
    SAMPLED_TERM,
    STEPS_SINCE_VISIT,
    TERMINAL_TERM,
    TRACES_CUT,
    UPDATED_TABLE,
    LogScalar,
    TargetTerm,
    TDError,
    ValueUpdate,
)
from snaketd.algorithms.config.settings import Settings
from snaketd.formatting import format_compact, format_count, format_number
from snaketd.worlds.world import World, WorldTransition

MAX_DISPLAYED_TERM_COUNT = 3
MAX_DISPLAYED_REWARD_GROUP_COUNT = 6  # groups of equal rewards; further rewards are only counted
MAX_DECIMALS = 7
PREFERENCE_DECIMALS = 3  # for an actor's h(s,a)


class CalculationRow(NamedTuple):
    """One equation, displayed as `name = formula = substitution = result`."""

    name: str
    formula: str
    substitution: str
    result: str


class DisplayedTerm(NamedTuple):
    """One term of an update target, to which it contributes `weight * value`."""

    name: str
    value: float
    weight: float


@dataclass
class UpdateExplanation:
    """The text and numbers that explain one step's update."""

    headline: str
    rows: list[CalculationRow] = field(default_factory=list)
    subject: str = ""  # the table entry that `rows` update, if the headline does not imply it
    rewards_text: str = ""  # the target's rewards, if its sum is too long to show them all
    comment: str = ""
    target_terms: list[DisplayedTerm] = field(default_factory=list)
    changes: list[ValueUpdate] = field(default_factory=list)
    update_log: list[Any] = field(default_factory=list)


def explain_update(
    world: World,
    settings: Settings,
    transition: WorldTransition,
    selection_label: str,
    update_log: list[Any],
    is_truncated: bool = False,
) -> UpdateExplanation:
    """Build the explanation of the update that followed `transition`, from its `update_log`.

    `selection_label` says how the action was chosen, such as "greedy". If the step made several
    updates, the rows show one of them and the comment counts the remainder. If it made none, or the
    agent is a user's, there is a comment but no rows.
    """
    changes = _get_value_updates(update_log)
    headline = _format_headline(world, transition, selection_label, is_truncated)
    explanation = UpdateExplanation(headline, changes=changes, update_log=update_log)
    error_indices = [index for index, entry in enumerate(update_log) if isinstance(entry, TDError)]
    labels = settings.algorithm.labels
    format_value = partial(format_number, decimals=world.decimals)
    if not error_indices:
        pending_text = labels.pending_text.format(n=settings.n)
        explanation.comment = f"No update yet: the step is stored {pending_text}."
        return explanation

    uses_state_values = settings.method.is_prediction or settings.method.is_actor
    value_symbol = "V(s)" if uses_state_values else "Q(s,a)"
    if settings.method.user_agent:
        old_text, new_text = format_value(changes[0].old_value), format_value(changes[0].new_value)
        explanation.comment = f"Your update moved {value_symbol} from {old_text} to {new_text}."
        return explanation

    error_index = error_indices[-1] if labels.shows_last_update else error_indices[0]
    error: TDError = update_log[error_index]
    log_scalars = {
        entry.scalar_type: entry.value
        for entry in update_log[: error_index + 1]
        if isinstance(entry, LogScalar)
    }
    if UPDATED_TABLE in log_scalars and not uses_state_values:
        value_symbol = f"Q{int(log_scalars[UPDATED_TABLE]) + 1}(s,a)"
    terms = _collect_target_terms(update_log, error_index)
    explanation.target_terms = _merge_target_terms(world, terms, uses_state_values)
    formula = _format_target_formula(settings, terms, uses_state_values, log_scalars)
    substitution = _format_term_sum(terms, format_value)
    if "…" in substitution:
        rewards = [term.value for term in terms if term.term_type == REWARD_TERM]
        explanation.rewards_text = format_rewards(rewards)

    if PRIORITY in log_scalars:
        priority = f"{log_scalars[PRIORITY]:.4g}"
        explanation.rows.append(CalculationRow("priority", "the queue's largest |δ|", "", priority))
    if IMPORTANCE_RATIO in log_scalars:
        ratio_text = format_compact(log_scalars[IMPORTANCE_RATIO])
        explanation.rows.append(CalculationRow("ratio W", "Π π(a|s) / b(a|s)", "", ratio_text))
        if labels.scales_target:
            formula, substitution = "W × G", f"{ratio_text} × ({substitution})"
    target_text = format_value(error.target)
    explanation.rows += [
        CalculationRow("target", formula, substitution, target_text),
        CalculationRow(
            "δ",
            f"target - {value_symbol}",
            f"{target_text} - {format_value(error.estimate)}",
            format_value(error.target - error.estimate),
        ),
    ]
    _append_change_rows(explanation, settings, update_log[error_index:], value_symbol, format_value)
    explanation.rows += _build_bonus_rows(settings, update_log)

    transition_entry = transition.state, 0 if settings.method.is_prediction else transition.action
    if (error.state, error.action) != transition_entry or len(terms) > 2:
        entry_name = format_table_entry_name(world, settings, error.state, error.action)
        explanation.subject = f"Updating {entry_name}"
    explanation.comment = _describe_additional_updates(
        settings, update_log, len(error_indices), len(explanation.changes)
    )
    return explanation


def format_table_entry_name(world: World, settings: Settings, state: int, action: int) -> str:
    """Format a state-action pair, or only the state for prediction."""
    state_label = world.spec.format_state(state)
    return (
        state_label
        if settings.method.is_prediction
        else f"{state_label} {world.action_names[action]}"
    )


def format_rewards(rewards: list[float]) -> str:
    """Format `rewards` with run-length encoding, as in "Rewards: 11 × -1, 100".

    Beyond `MAX_DISPLAYED_REWARD_GROUP_COUNT` groups, count equal rewards regardless of order.
    """
    label = "Rewards"
    groups = [(reward, len(list(group))) for reward, group in groupby(rewards)]
    if len(groups) > MAX_DISPLAYED_REWARD_GROUP_COUNT:
        label, groups = "Rewards, in all", Counter(rewards).most_common()
    text = ", ".join(
        f"{count} × {format_compact(reward)}" if count > 1 else format_compact(reward)
        for reward, count in groups[:MAX_DISPLAYED_REWARD_GROUP_COUNT]
    )
    if omitted_count := sum(count for _, count in groups[MAX_DISPLAYED_REWARD_GROUP_COUNT:]):
        text += f" and {omitted_count} others"
    return f"{label}: {text}"


def _format_headline(
    world: World, transition: WorldTransition, selection_label: str, is_truncated: bool
) -> str:
    """Format a transition, as in "(3,0) right, greedy → reward -100 → falls, (3,0)"."""
    action_text = (
        f"{world.spec.format_state(transition.state)} {world.action_names[transition.action]}"
    )
    if selection_label:
        action_text += f", {selection_label}"
    outcome_parts = [
        world.get_event(transition).short_text,
        world.spec.format_state(transition.next_state),
        "terminal" if transition.terminated else "",
        "truncated" if is_truncated else "",
    ]
    outcome_text = ", ".join(filter(None, outcome_parts))
    return f"{action_text} → reward {format_compact(transition.reward)} → {outcome_text}"


def _get_value_updates(update_log: list[Any]) -> list[ValueUpdate]:
    return [entry for entry in update_log if isinstance(entry, ValueUpdate)]


def _collect_target_terms(update_log: list[Any], error_index: int) -> list[TargetTerm]:
    """Return the terms of the target at `update_log[error_index]`, earliest time step first.

    Each term's `weight` is its total weight in the target, including all discounting.
    """
    terms, cumulative_weight = [], 1.0
    for index in range(error_index, -1, -1):
        if isinstance(entry := update_log[index], TargetTerm):
            terms.append(entry._replace(weight=cumulative_weight * entry.weight))
            cumulative_weight *= entry.tail_weight
            is_final_value = entry.term_type != REWARD_TERM and entry.tail_weight == 0
            if entry.term_type == TERMINAL_TERM or is_final_value:
                break
    return terms


def _merge_target_terms(
    world: World, terms: list[TargetTerm], uses_state_values: bool
) -> list[DisplayedTerm]:
    """Convert `terms` to labeled display terms, merging consecutive equal rewards into one."""
    merged_terms = []
    for (term_type, value), group in groupby(terms, key=lambda term: (term.term_type, term.value)):
        equal_terms = list(group)
        if term_type == REWARD_TERM and len(equal_terms) > 1:
            total_weight = sum(term.weight for term in equal_terms)
            merged_terms.append(DisplayedTerm(f"{len(equal_terms)} rewards", value, total_weight))
        else:
            merged_terms += [
                DisplayedTerm(_format_term_name(world, term, uses_state_values), value, term.weight)
                for term in equal_terms
            ]
    return merged_terms


def _format_term_name(world: World, term: TargetTerm, uses_state_values: bool) -> str:
    if term.term_type == REWARD_TERM:
        return "reward"
    if term.term_type == TERMINAL_TERM:
        return "no next value"
    state_label = world.spec.format_state(term.state)
    if term.term_type == MAX_TERM:
        return f"max Q {state_label}"
    if term.term_type == EXPECTED_TERM:
        return f"mean Q {state_label}"
    if uses_state_values:
        return f"V {state_label}"
    return f"Q {state_label} {world.action_names[term.action]}"


def _format_target_formula(
    settings: Settings,
    terms: list[TargetTerm],
    uses_state_values: bool,
    log_scalars: dict[int, float],
) -> str:
    """Return the algorithm's own formula for the target, or else derive one from `terms`."""
    labels, last_term_type = settings.algorithm.labels, terms[-1].term_type
    next_value_symbol = "V(s')" if uses_state_values else "Q(s',a')"
    if labels.target_formula:
        return labels.target_formula.format(next_value=next_value_symbol)
    if len(terms) > 2 and last_term_type == TERMINAL_TERM:
        return "G = r + γr' + γ²r'' + …"
    if len(terms) > 2:
        return f"r + γr' + … + γ^{len(terms) - 1} {next_value_symbol}"
    table_index = int(log_scalars.get(UPDATED_TABLE, 0))
    return {
        TERMINAL_TERM: "r, as s' is terminal",
        SAMPLED_TERM: f"r + γ {next_value_symbol}",
        MAX_TERM: "r + γ max Q(s',·)",
        EXPECTED_TERM: "r + γ Σ π(a|s') Q(s',a)",
        OTHER_TABLE_TERM: f"r + γ Q{2 - table_index}(s', argmax Q{1 + table_index})",
    }[last_term_type]


def _format_term_sum(terms: list[TargetTerm], format_value: Callable[[float], str]) -> str:
    """Format the weighted sum of `terms`, with "…" for the middle of a long sum."""
    texts = []
    for index, term in enumerate(terms):
        if term.term_type != TERMINAL_TERM:
            is_reward = term.term_type == REWARD_TERM
            value_text = format_compact(term.value) if is_reward else format_value(term.value)
            texts.append(value_text if index == 0 else f"{term.weight:.3g} × {value_text}")
    if len(texts) > MAX_DISPLAYED_TERM_COUNT + 1:
        texts[MAX_DISPLAYED_TERM_COUNT - 1 : -1] = ["…"]
    return " + ".join(texts)


def _append_change_rows(
    explanation: UpdateExplanation,
    settings: Settings,
    update_log: list[Any],
    value_symbol: str,
    format_value: Callable[[float], str],
) -> None:
    """Append to `explanation.rows` the equations that apply the TD error `update_log[0]`.

    One row updates the value, and a second the action preference of a policy-gradient method. For
    such a method, `explanation.changes` is replaced by the preference changes; with function
    approximation, by the change to the displayed value.
    """
    error: TDError = update_log[0]
    labels, rows = settings.algorithm.labels, explanation.rows
    actor_start_index = len(update_log)
    if settings.method.is_actor:
        actor_start_index = update_log.index(LogScalar(ACTOR_UPDATE, 1.0))
    changes = _get_value_updates(update_log[:actor_start_index])
    if settings.algorithm.is_approximate:
        # The last change is the effect on this value of the others, which are changes to weights.
        *weight_changes, change = changes
        explanation.changes = [change]
        formula = f"+= effect of w += α δ z ({format_count(len(weight_changes), 'weight')})"
        increment = change.new_value - change.old_value
        substitution = f"{format_value(change.old_value)} + {format_value(increment)}"
        rows.append(
            CalculationRow(value_symbol, formula, substitution, format_value(change.new_value))
        )
        return

    value_change = next(
        change
        for change in changes
        if change.state == error.state and (value_symbol == "V(s)" or change.action == error.action)
    )
    if labels.replaces_value:
        substitution = (
            f"{format_value(value_change.old_value)} + {format_value(value_change.error)}"
        )
        result = format_value(value_change.new_value)
        rows.append(CalculationRow(value_symbol, "+= δ", substitution, result))
    else:
        has_actor_traces = bool(settings.method.is_actor and settings.lambda_)
        uses_traces = settings.traces is not None or has_actor_traces
        formula = f"+= {labels.step_size_symbol} δ{' z' if uses_traces else ''}"
        rows.append(
            _build_change_row(value_symbol, formula, value_change, uses_traces, format_value)
        )

    if actor_changes := _get_value_updates(update_log[actor_start_index:]):
        explanation.changes = actor_changes
        actor_change = next(
            change
            for change in actor_changes
            if (change.state, change.action) == (error.state, error.action)
        )
        formula = f"+= α' {labels.advantage_symbol} ∇log π"
        format_preference = partial(format_number, decimals=PREFERENCE_DECIMALS)
        rows.append(_build_change_row("h(s,a)", formula, actor_change, True, format_preference))


def _build_change_row(
    name: str,
    formula: str,
    change: ValueUpdate,
    shows_weight: bool,
    format_value: Callable[[float], str],
) -> CalculationRow:
    """Return the row `old + step size × error [× weight] = new` for `change`."""
    factors = [f"{change.step_size:.4g}", format_value(change.error)]
    if shows_weight:
        factors.append(f"{change.weight:.3g}")
    magnitude = abs(change.new_value - change.old_value)
    if 0 < magnitude < 1 and format_value(change.new_value) == format_value(change.old_value):
        # Add decimals until the change is visible.
        decimals = min(MAX_DECIMALS, 1 - math.floor(math.log10(magnitude)))
        format_value = partial(format_number, decimals=decimals)
    substitution = f"{format_value(change.old_value)} + {' × '.join(factors)}"
    return CalculationRow(name, formula, substitution, format_value(change.new_value))


def _build_bonus_rows(settings: Settings, update_log: list[Any]) -> list[CalculationRow]:
    """Return a row for the largest exploration bonus of Dyna-Q+'s planning steps, if any."""
    elapsed_step_counts = [
        entry.value
        for entry in update_log
        if isinstance(entry, LogScalar) and entry.scalar_type == STEPS_SINCE_VISIT
    ]
    if not elapsed_step_counts:
        return []
    kappa, tau = settings.get_value("kappa"), max(elapsed_step_counts)
    substitution, result = f"{kappa:g} × √{tau:,}", f"{kappa * math.sqrt(tau):.3g}"
    return [CalculationRow("bonus", "κ√τ, largest in planning", substitution, result)]


def _describe_additional_updates(
    settings: Settings, update_log: list[Any], update_count: int, change_count: int
) -> str:
    """Describe a step's other effects: planning steps, further updates or eligibility traces.

    Return "" if the step had none.
    """
    labels = settings.algorithm.labels
    extra_changes_text = format_count(change_count - 1, "more value")
    if labels.extra_updates_template and update_count > 1:
        extra_updates_text = format_count(update_count - 1, "update")
        return labels.extra_updates_template.format(updates=extra_updates_text)
    if labels.extra_changes_template and change_count > 1:
        return labels.extra_changes_template.format(changes=extra_changes_text)
    if update_count > 1:
        return f"{format_count(update_count, 'update')} in all."
    sentences = []
    if settings.traces and not settings.algorithm.is_approximate and change_count > 1:
        sentences.append(f"Eligibility traces pass δ to {extra_changes_text}.")
    if LogScalar(TRACES_CUT, 1.0) in update_log:
        sentences.append("The next action explores: the traces are cut.")
    return " ".join(sentences)
