"""Sampling of worksheet problems whose answers have few decimals and reveal common mistakes."""

import random
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from snaketd.algorithms.common.agent import Transition
from snaketd.array_types import FloatArray
from snaketd.course.drills import common_mistakes
from snaketd.course.drills.calculation import parse_updates
from snaketd.course.drills.common_mistakes import CommonMistake
from snaketd.course.drills.problems import (
    METHOD_OPTION_CHOICES,
    VALUE_ITERATION,
    EpisodeSampler,
    Problem,
    choose_random,
    get_episode_states,
    sample_options,
    sample_table,
    uses_state_values,
)
from snaketd.errors import InputError, create_unknown_name_error
from snaketd.student_names import create_name_key
from snaketd.worlds.world import World, WorldTransition

MAX_ATTEMPTS = 150
PREFERRED_MAX_DECIMALS = 3
MIN_ANSWER_DIFFERENCE = 0.02  # a mistake must be visible in an answer with two decimals
MIN_STEP_COUNT, MAX_ACTION_COUNT = 5, 8
MAX_SWEEP_STATE_COUNT, MAX_OUTCOME_COUNT = 4, 24
# By method option. Monte Carlo needs steps for a second visit; traces produce long decimals.
EPISODE_LENGTHS = {"visits": (4, 3), "n": (4, 2), "traces": (3, 2)}
# Mistakes that are equivalent to running another method.
MISTAKE_METHODS = {
    "sarsa": {common_mistakes.MAX_INSTEAD_OF_NEXT: "q-learning"},
    "q-learning": {common_mistakes.NEXT_INSTEAD_OF_MAX: "sarsa"},
    "expected-sarsa": {
        common_mistakes.MAX_INSTEAD_OF_MEAN: "q-learning",
        common_mistakes.NEXT_INSTEAD_OF_MEAN: "sarsa",
    },
}
# Mistakes that are equivalent to another value of an option: (mistake, option name, value).
MISTAKE_OPTIONS: list[tuple[CommonMistake, str, Any]] = [
    (common_mistakes.EVERY_VISIT, "visits", "every"),
    (common_mistakes.ONE_STEP, "n", 1),
    (common_mistakes.ONE_STEP, "lambda", 0),
    (common_mistakes.UNWEIGHTED_MEAN, "epsilon", 1),
    (common_mistakes.NO_GAMMA, "gamma", 1),
    (common_mistakes.NO_ALPHA, "alpha", 1),
]


class Worksheet(NamedTuple):
    """One student's problem, with the wrong answers that common mistakes produce."""

    student: str
    problem: Problem
    # For each mistake that changes the answer, its values in the order of `get_answer_entries`.
    mistake_values: dict[CommonMistake, list[float]]


class WorksheetGenerator:
    """A generator of problems of equal length, for one method in one world."""

    def __init__(self, world: World, method: str) -> None:
        """Prepare to sample problems for `method` in `world`.

        Raises InputError if `method` is unknown or `world` is unsuitable for a worksheet.
        """
        if method not in METHOD_OPTION_CHOICES:
            raise create_unknown_name_error("method for a worksheet", method, METHOD_OPTION_CHOICES)
        self.world, self.method = world, method
        if method == VALUE_ITERATION:
            self._sweep_candidates, self._sweep_state_count = _find_sweep_candidates(world)
            return
        method_options = METHOD_OPTION_CHOICES[method]
        if world.is_continuing and "visits" in method_options:
            raise InputError(
                f"{world.name} has no terminal state, and {method} needs complete episodes"
            )
        preferred_lengths = next(
            (EPISODE_LENGTHS[name] for name in method_options if name in EPISODE_LENGTHS), (3, 3)
        )
        max_action_count = world.n_actions if uses_state_values(method) else MAX_ACTION_COUNT
        self._episode_sampler = EpisodeSampler(world, max(preferred_lengths), max_action_count)
        if not self._episode_sampler.max_length:
            raise InputError(
                f"{world.name} has over {max_action_count} actions per state, "
                "too many for a worksheet"
            )
        self._episode_lengths = [
            min(length, self._episode_sampler.max_length) for length in preferred_lengths
        ]
        while sum(self._episode_lengths) < MIN_STEP_COUNT:
            self._episode_lengths.append(self._episode_lengths[-1])

    def generate_worksheet(self, student: str, seed: int) -> Worksheet:
        """Return the best of up to `MAX_ATTEMPTS` problems sampled for `student` and `seed`.

        The best has the fewest common mistakes that leave the answer unchanged, then the fewest
        long decimals and near-zero TD errors. A problem with none of these ends the search.
        """
        rng = random.Random(f"{self.method} {seed} {create_name_key(student)}")
        best_candidate: tuple[tuple[int, int], Worksheet] | None = None
        for _ in range(MAX_ATTEMPTS):
            problem = self._sample_problem(rng)
            unsuitable_count = _count_unsuitable_values(problem)
            if best_candidate and best_candidate[0] <= (0, unsuitable_count):
                continue
            correct_values = _get_answer_values(problem, problem.final_table)
            wrong_values = _compute_mistake_values(problem)
            detectable_mistakes = {
                mistake: values
                for mistake, values in wrong_values.items()
                if _are_distinguishable(values, correct_values)
            }
            penalties = len(wrong_values) - len(detectable_mistakes), unsuitable_count
            if not best_candidate or penalties < best_candidate[0]:
                best_candidate = penalties, Worksheet(student, problem, detectable_mistakes)
            if penalties == (0, 0):
                break
        assert best_candidate
        return best_candidate[1]

    def _sample_problem(self, rng: random.Random) -> Problem:
        """Sample the options, the episodes or sweep states, and the initial table."""
        world, method = self.world, self.method
        options = sample_options(method, rng)
        if method == VALUE_ITERATION:
            sweep_states = self._sample_adjacent_states(rng)
            states = sorted({*sweep_states, *get_successor_states(world, sweep_states)})
            table = sample_table(world, method, states, rng)
            return Problem(world, method, options, table, [], tuple(sorted(sweep_states)))
        episodes: list[list[Transition]] = []
        decimals = max(2, world.decimals)
        for length in self._episode_lengths:
            steps = self._episode_sampler.sample_episode(length, rng, get_episode_states(episodes))
            episodes.append([step._replace(reward=round(step.reward, decimals)) for step in steps])
        table = sample_table(world, method, get_episode_states(episodes), rng)
        return Problem(world, method, options, table, episodes)

    def _sample_adjacent_states(self, rng: random.Random) -> list[int]:
        """Sample the states of a sweep, preferring successors of the states already chosen."""
        states: list[int] = []
        while len(states) < self._sweep_state_count:
            new_successors = get_successor_states(self.world, states) - {*states}
            candidates = sorted(
                state for state in new_successors if state in self._sweep_candidates
            )
            state = int(choose_random(rng, candidates or self._sweep_candidates))
            if state not in states:
                states.append(state)
        return states


def _find_sweep_candidates(world: World) -> tuple[Any, int]:
    """Return the states that a value iteration problem may back up, and how many to choose.

    Raises InputError if every state has more than `MAX_OUTCOME_COUNT` outcomes.
    """
    outcome_counts = world.possible_outcome_mask.sum(axis=(1, 2))
    decision_states = np.flatnonzero(world.decision_state_mask)
    if len(decision_states) <= MAX_SWEEP_STATE_COUNT and outcome_counts.sum() <= MAX_OUTCOME_COUNT:
        return decision_states, len(decision_states)
    is_eligible = world.decision_state_mask & (outcome_counts <= MAX_OUTCOME_COUNT)
    eligible_counts = outcome_counts[is_eligible]
    if not len(eligible_counts):
        raise InputError(
            f"each state of {world.name} has over {MAX_OUTCOME_COUNT} outcomes, "
            "too many for a worksheet"
        )
    # Equal outcome counts give worksheets of equal length. Take the largest most frequent count.
    frequencies = np.bincount(eligible_counts)
    outcome_count = int(np.flatnonzero(frequencies == frequencies.max())[-1])
    states = np.flatnonzero(outcome_counts == outcome_count)
    return states, min(MAX_SWEEP_STATE_COUNT, len(states), MAX_OUTCOME_COUNT // outcome_count)


def list_outcomes(world: World, states: Any) -> list[tuple[WorldTransition, float]]:
    """Return every transition from `states`, with its probability."""
    outcomes = [
        outcome
        for state in states
        for action in range(world.n_actions)
        for outcome in world.get_transitions(state, action)
    ]
    return [(outcome, float(world.table.probability[outcome[:3]])) for outcome in outcomes]


def get_successor_states(world: World, states: Any) -> set[int]:
    """Return the non-terminal states that are one step from `states`."""
    return {step.next_state for step, _ in list_outcomes(world, states) if not step.terminated}


def get_answer_entries(problem: Problem) -> list[tuple[int, int]]:
    """Return the (state, action) indices of the table entries that a worksheet asks for.

    The action is 0 for state values.
    """
    if problem.sweep_states:
        return [(state, 0) for state in problem.sweep_states]
    if problem.has_state_values:
        return sorted({(transition.state, 0) for transition in problem.transitions})
    return sorted({(transition.state, transition.action) for transition in problem.transitions})


def _get_answer_values(problem: Problem, table: FloatArray) -> list[float]:
    return [float(table[entry]) for entry in get_answer_entries(problem)]


def _are_distinguishable(wrong_values: list[float], correct_values: list[float]) -> bool:
    return any(
        abs(wrong_value - correct_value) >= MIN_ANSWER_DIFFERENCE
        for wrong_value, correct_value in zip(wrong_values, correct_values, strict=True)
    )


def _count_unsuitable_values(problem: Problem) -> int:
    """Count the computed values that have long decimals, and the TD errors that are near 0."""
    updates = [update for update_log in problem.update_logs for update in parse_updates(update_log)]
    changes = [change for update in updates for change in update.changes]
    values = [value for change in changes for value in (change.error, change.new_value)]
    if problem.sweep_states:
        q = problem.action_values[list(problem.sweep_states)]
        values = q[np.isfinite(q)].tolist()
    long_decimal_count = sum(
        abs(value - round(value, PREFERRED_MAX_DECIMALS)) > 1e-9 for value in values
    )
    small_error_count = sum(abs(change.error) < MIN_ANSWER_DIFFERENCE for change in changes)
    return int(long_decimal_count + small_error_count)


def _compute_mistake_values(problem: Problem) -> dict[CommonMistake, list[float]]:
    """Return the answers that each common mistake produces, in `get_answer_entries` order.

    A mistake is simulated by solving `problem` with another method or option, or in-place sweeps.
    """
    options = problem.options
    methods = MISTAKE_METHODS.get(problem.method, {}) if problem.world.n_actions > 1 else {}
    tables = {
        mistake: replace(problem, method=other_method).final_table
        for mistake, other_method in methods.items()
    }
    for mistake, name, value in MISTAKE_OPTIONS:
        if name in options:
            tables[mistake] = replace(problem, options=options | {name: value}).final_table
    if len(problem.sweep_states) > 1:
        tables[common_mistakes.IN_PLACE_SWEEP] = table = problem.initial_table.copy()
        for state in problem.sweep_states:
            table[state] = replace(problem, initial_table=table).final_table[state]
    return {mistake: _get_answer_values(problem, table) for mistake, table in tables.items()}


def serialize_worksheet(worksheet: Worksheet) -> dict[str, Any]:
    """Return the problem's inputs and answer as JSON-compatible data."""
    problem, world = worksheet.problem, worksheet.problem.world

    def serialize_table(table: FloatArray) -> list[Any]:
        rows = (table[:, 0] if problem.has_state_values else table).tolist()
        return [
            row if is_decision_state else None
            for row, is_decision_state in zip(rows, world.decision_state_mask, strict=True)
        ]

    data = {
        "student": worksheet.student,
        "method": problem.method,
        "alpha": None,
        **problem.options,
        "table": serialize_table(problem.initial_table),
        "episodes": [
            [[*transition[:4], transition.terminated] for transition in transitions]
            for transitions in problem.episodes
        ],
        "answer": serialize_table(problem.final_table),
    }
    if problem.sweep_states:
        data["states"] = problem.sweep_states
        data["model"] = [
            [step.state, step.action, probability, step.reward, step.next_state, step.terminated]
            for step, probability in list_outcomes(world, problem.sweep_states)
        ]
    elif world.is_continuing:
        data["last_actions"] = [episode[-1].next_action for episode in problem.episodes]
    return data
