"""The content of a worksheet and its answer key, independent of the output format."""

import hashlib
from fractions import Fraction
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.update_log import EXPECTED_TERM
from snaketd.array_types import FloatArray
from snaketd.course.drills import calculation
from snaketd.course.drills.calculation import (
    format_decimal,
    format_operand,
    format_table_entry,
    get_finite_values,
    parse_updates,
)
from snaketd.course.drills.problems import VALUE_ITERATION, Problem, get_episode_states
from snaketd.course.worksheets.generator import (
    MAX_ACTION_COUNT,
    MIN_ANSWER_DIFFERENCE,
    Worksheet,
    get_answer_entries,
    get_successor_states,
    list_outcomes,
)
from snaketd.rendering.documents import (
    Block,
    DocumentPage,
    PreformattedBlock,
    Subheading,
    TableBlock,
)
from snaketd.worlds.world import WorldTransition

OPTION_SYMBOLS = {"alpha": "α", "gamma": "γ", "lambda": "λ", "epsilon": "ε", "n": "n"}
_ONE_STEP_INSTRUCTIONS = "After each step, move {value} a fraction α of the way to its target, "
_MONTE_CARLO_INSTRUCTIONS = (
    "When an episode ends, move each {value} in it a fraction α of the way to the return from its "
    "first visit, G = r + γ r' + γ² r'' + … Later visits in the same episode do not count."
)
_N_STEP_INSTRUCTIONS = (
    "Once n rewards have followed a visit, move its {value} a fraction α of the way to the target "
    "r + γ r' + γ² {next_value}. When an episode ends, update the remaining visits, oldest "
    "first, with the rewards that followed them."
)
METHOD_INSTRUCTIONS = {
    "mc-prediction": _MONTE_CARLO_INSTRUCTIONS,
    "mc": _MONTE_CARLO_INSTRUCTIONS,
    "td0": _ONE_STEP_INSTRUCTIONS + "r + γ V(s').",
    "sarsa": _ONE_STEP_INSTRUCTIONS + "r + γ Q(s', a'), where a' is the action taken next.",
    "q-learning": _ONE_STEP_INSTRUCTIONS + "r + γ max Q(s', ·).",
    "expected-sarsa": (
        _ONE_STEP_INSTRUCTIONS + "r + γ mean Q(s', ·). The mean is under the ε-greedy policy: "
        "probability ε is split equally among the actions of s', and the greedy action also "
        "gets 1 - ε."
    ),
    "n-step-td": _N_STEP_INSTRUCTIONS,
    "n-step-sarsa": _N_STEP_INSTRUCTIONS,
    "td-lambda": (
        "Each episode starts with every eligibility trace z at 0. After each step, compute "
        "δ = r + γ V(s') - V(s) and add 1 to z(s). Then add α δ z to every state's value, and "
        "multiply every trace by γλ."
    ),
    VALUE_ITERATION: (
        "Perform one sweep. For each action, sum probability × (r + γ V(s')) over its outcomes. "
        "The new V(s) is the maximum of these sums. Use the old values throughout."
    ),
}
format_value = partial(format_decimal, decimals=6)


def build_sheet_page(worksheet: Worksheet) -> DocumentPage:
    """Build the student's page: the problem statement and an empty answer table."""
    problem = worksheet.problem
    names = [_format_entry(problem, *table_index) for table_index in get_answer_entries(problem)]
    blocks: list[Block] = [
        *_build_problem_statement(problem),
        Subheading("Your answer"),
        "Show your working. Give each final value to at least two decimals.",
        TableBlock(names, [[""] * len(names)]),
    ]
    return DocumentPage(_format_title(worksheet, "worksheet"), blocks)


def build_key_page(worksheet: Worksheet, seed: int) -> DocumentPage:
    """Build the answer key: the correct values, each mistake's values and the worked solution."""
    problem, entries = worksheet.problem, get_answer_entries(worksheet.problem)
    names = [_format_entry(problem, *entry) for entry in entries]
    correct_values = [float(problem.final_table[entry]) for entry in entries]
    rows = [
        ["before", *(format_value(problem.initial_table[entry]) for entry in entries)],
        ["ANSWER", *map(format_value, correct_values)],
    ]
    for mistake, wrong_values in worksheet.mistake_values.items():
        pairs = zip(wrong_values, correct_values, strict=True)
        rows.append([f"mistake: {mistake.name}", *(_format_wrong_value(*pair) for pair in pairs)])
    build_solution = _build_sweep_solution if problem.sweep_states else _build_episode_solution
    blocks: list[Block] = [
        f"{_format_heading(problem)} Seed {seed}.",  # parsed by `read_key_seed`
        TableBlock(["", *names], rows),
        "A dot marks a value that the mistake does not change.",
        *build_solution(problem),
    ]
    return DocumentPage(_format_title(worksheet, "key"), blocks)


def compute_problem_id(problem: Problem) -> str:
    """Return a short hash of `problem`, printed on a worksheet and its key to pair them."""
    cells = [problem.initial_table[state].tolist() for state in _get_displayed_states(problem)]
    inputs = (
        problem.method,
        problem.options,
        cells,
        problem.sweep_states,
        [*map(tuple, problem.transitions)],
    )
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:10]


def _format_title(worksheet: Worksheet, page_type: str) -> str:
    return f"{worksheet.student}: {worksheet.problem.settings.method.title} {page_type}"


def _format_wrong_value(wrong_value: float, correct_value: float) -> str:
    is_different = abs(wrong_value - correct_value) >= MIN_ANSWER_DIFFERENCE / 100
    return format_decimal(wrong_value, 3) if is_different else "·"


def _format_entry(problem: Problem, state: int, action: int) -> str:
    return format_table_entry(problem.world, problem.has_state_values, state, action)


def _format_heading(problem: Problem) -> str:
    options = problem.options
    options_text = ", ".join(
        f"{OPTION_SYMBOLS[name]} = {options[name]}" for name in OPTION_SYMBOLS if name in options
    )
    return (
        f"Problem {compute_problem_id(problem)}, in the world {problem.world.name}. {options_text}."
    )


def _get_displayed_states(problem: Problem) -> list[int]:
    """Return the sorted states whose values the problem reads or updates."""
    successors = get_successor_states(problem.world, problem.sweep_states)
    return sorted({*problem.sweep_states, *successors, *get_episode_states(problem.episodes)})


def _build_problem_statement(problem: Problem) -> list[Block]:
    """Build the heading, the instructions, the initial table, and the transitions or the model."""
    value_label = "V(s)" if problem.has_state_values else "Q(s, a)"
    next_value_label = "V(s'')" if problem.has_state_values else "Q(s'', a'')"
    template = METHOD_INSTRUCTIONS[problem.method]
    instructions = template.format(value=value_label, next_value=next_value_label)
    if not problem.sweep_states:
        instructions += " Always use the newest values."
    if not problem.world.is_continuing:
        instructions += " The value of a terminal state is 0."
    elif not problem.sweep_states:
        instructions += (
            " Episodes are truncated, not terminated, so the last state keeps its value."
        )
    return [
        _format_heading(problem),
        instructions,
        Subheading(f"{value_label} before"),
        *_build_initial_tables(problem),
        Subheading("Model" if problem.sweep_states else "Transitions"),
        _build_outcome_table(problem) if problem.sweep_states else _build_transition_table(problem),
    ]


def _build_outcome_table(problem: Problem) -> TableBlock:
    """Build the table of every transition from `problem.sweep_states`, with its probability."""
    rows = [
        [
            *_format_state_action(problem, transition),
            _format_probability(probability),
            format_value(transition.reward),
            _format_next_state(problem, transition),
        ]
        for transition, probability in list_outcomes(problem.world, problem.sweep_states)
    ]
    return TableBlock(["state s", "action a", "probability", "reward r", "next state s'"], rows)


def _build_initial_tables(problem: Problem) -> list[TableBlock]:
    """Build the tables of initial values for the states that `problem` reads or updates."""
    world, states, table = problem.world, _get_displayed_states(problem), problem.initial_table
    action_mask = np.isfinite(table[states])
    actions = np.flatnonzero(action_mask.any(axis=0)).tolist()
    if problem.has_state_values or len(actions) > MAX_ACTION_COUNT:
        entries = [(states[row], action) for row, action in np.argwhere(action_mask).tolist()]
        chunks = (
            entries[index : index + MAX_ACTION_COUNT]
            for index in range(0, len(entries), MAX_ACTION_COUNT)
        )
        return [
            TableBlock(
                [_format_entry(problem, *index) for index in chunk],
                [[format_value(table[index]) for index in chunk]],
            )
            for chunk in chunks
        ]
    rows = [
        [
            world.spec.format_state(state),
            *(_format_cell(table[state, action]) for action in actions),
        ]
        for state in states
    ]
    return [TableBlock(["s ↓  a →", *(world.action_names[action] for action in actions)], rows)]


def _format_cell(value: float) -> str:
    return format_value(value) if np.isfinite(value) else "none"


def _format_state_action(problem: Problem, transition: Transition | WorldTransition) -> list[str]:
    return [
        problem.world.spec.format_state(transition.state),
        problem.world.action_names[transition.action],
    ]


def _format_next_state(problem: Problem, transition: Transition | WorldTransition) -> str:
    label = problem.world.spec.format_state(transition.next_state)
    if isinstance(transition, Transition) and transition.truncated:
        if problem.has_state_values:
            return f"{label}, truncated"
        return f"{label}, truncated with {problem.world.action_names[transition.next_action]} next"
    return "terminal" if transition.terminated else label


def _build_transition_table(problem: Problem) -> TableBlock:
    """Build the table of the episodes, with one row per step."""
    rows = [
        [
            str(episode_number),
            str(step_number),
            *_format_state_action(problem, transition),
            format_value(transition.reward),
            _format_next_state(problem, transition),
        ]
        for episode_number, episode in enumerate(problem.episodes, 1)
        for step_number, transition in enumerate(episode, 1)
    ]
    return TableBlock(["episode", "step", "state s", "action a", "reward r", "next state s'"], rows)


def _format_probability(probability: float) -> str:
    """Format a probability as a decimal (0.8), or as a fraction (1/3) if the decimal is long."""
    fraction = Fraction(probability).limit_denominator(1000)
    has_long_decimal = abs(probability - round(probability, 4)) > 1e-12
    if has_long_decimal and abs(fraction - probability) < 1e-12:
        return str(fraction)
    return format_value(probability)


def _build_episode_solution(problem: Problem) -> list[Block]:
    """Build the worked solution of each episode, step by step."""
    blocks: list[Block] = []
    update_logs, table = iter(problem.update_logs), problem.initial_table.copy()
    for episode_number, episode in enumerate(problem.episodes, 1):
        lines = []
        for step_number, transition in enumerate(episode, 1):
            parts = (
                ", action ".join(_format_state_action(problem, transition)),
                f"reward {format_value(transition.reward)}",
                _format_next_state(problem, transition),
            )
            lines.append(f"Step {step_number}: {' → '.join(parts)}")
            calculation_lines = _format_step_calculation(problem, episode, next(update_logs), table)
            lines += [f"    {line}" for line in calculation_lines]
        blocks += [Subheading(f"Episode {episode_number}"), PreformattedBlock(lines)]
    return blocks


def _format_step_calculation(
    problem: Problem, episode: list[Transition], update_log: list[Any], table: FloatArray
) -> list[str]:
    """Format the calculation of one step's updates, and apply the updates to `table` in place.

    The expectation of Expected SARSA needs a whole row of the current `table`.
    """
    world, options, lines = problem.world, problem.options, []
    for terms, error, changes in parse_updates(update_log):
        if "visits" in options:
            visits = [_format_entry(problem, *transition[:2]) for transition in episode]
            first_visit_index = visits.index(_format_entry(problem, *error[:2]))
            values = [transition.reward for transition in episode[first_visit_index:]]
            formula = f"G from step {first_visit_index + 1}"
        else:
            values = calculation.get_term_values(terms)
            formula = calculation.format_target_formula(world, problem.has_state_values, terms)
        if terms and terms[-1].term_type == EXPECTED_TERM:
            row, epsilon = get_finite_values(table[terms[-1].state]), options["epsilon"]
            lines.append(
                calculation.format_expected_value_line(row, epsilon, values[-1], format_value)
            )
        lines += [
            calculation.format_target_line(
                formula, values, options["gamma"], error.target, format_value
            ),
            calculation.format_td_error_line(error, format_value),
        ]
        if has_trace := "traces" in options:
            traces = (
                f"z({world.spec.format_state(change.state)}) = {format_value(change.weight)}"
                for change in changes
            )
            lines[-1] += f", and {', '.join(traces)}"
        for change in changes:
            table[change.state, change.action] = change.new_value
            name = _format_entry(problem, change.state, change.action)
            lines.append(calculation.format_update_line(name, change, has_trace, format_value))
    return lines


def _build_sweep_solution(problem: Problem) -> list[Block]:
    """Build the worked solution of one sweep of value iteration."""
    world, gamma, lines = problem.world, problem.options["gamma"], []

    def format_outcome_term(transition: WorldTransition, probability: float) -> str:
        if transition.terminated:
            target_text = format_operand(transition.reward, format_value)
        else:
            values = [transition.reward, problem.initial_table[transition.next_state, 0]]
            target_text = f"({calculation.format_discounted_sum(values, gamma, format_value)})"
        return f"{_format_probability(probability)} × {target_text}"

    for state in problem.sweep_states:
        q, outcomes = problem.action_values[state], list_outcomes(world, [state])
        for action, action_outcomes in groupby(outcomes, lambda outcome: outcome[0].action):
            name = format_table_entry(world, False, state, action)
            sum_text = " + ".join(format_outcome_term(*outcome) for outcome in action_outcomes)
            lines.append(f"{name} = {sum_text} = {format_value(q[action])}")
        max_text = f"max({', '.join(map(format_value, get_finite_values(q)))})"
        new_value_text = format_value(problem.final_table[state, 0])
        lines += [f"{_format_entry(problem, state, 0)} = {max_text} = {new_value_text}", ""]
    return [Subheading("The sweep"), PreformattedBlock(lines[:-1])]
