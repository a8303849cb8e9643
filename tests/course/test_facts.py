"""Lesson facts, compared with reference values and hand calculations."""

from dataclasses import replace

import numpy as np
import pytest

import snaketd
from snaketd.course.lessons.catalog import find_lesson
from snaketd.course.lessons.session import LessonSession
from snaketd.course.lessons.step_state import StepState
from snaketd.course.lessons.templates import evaluate_call, evaluate_condition
from snaketd.games.game import Game
from snaketd.worlds.world_file import create_world


def create_step_state(name, **overrides):
    return StepState(snaketd.load_world(name), **overrides)


def play_grid_moves(moves, **world_options):
    """Play `moves`, a string of "l" and "r", on a grid; return a `StepState` with that game."""
    world = create_world({"kind": "grid", "actions": ["left", "right"], **world_options})
    game = Game(world)
    for move in moves:
        game.play_action("lr".index(move))
    return StepState(world, games=(game,))


def advance_to_challenge(name):
    """Return a session at the first challenge in the last world of the lesson `name`."""
    lesson = find_lesson(name)
    last_world_index = max(index for index, step in enumerate(lesson.steps) if step.world)
    steps = [step for step in lesson.steps[last_world_index:] if step.world or step.challenge]
    session = LessonSession(replace(lesson, steps=tuple(steps)))
    while not session.step.challenge:
        session.solve_step()
        session.go_forward()
    return session


@pytest.mark.parametrize(
    ("world", "call", "expected"),
    [
        ("cliff", "epsilon-earns 0.1", -50.800),
        ("cliff", "careful-earns 0.1", -20.708),
        ("cliff", "careful-gain 0.1", 50.800 - 20.708),
        ("cliff", "careful-moves 0", 13),
        ("cliff", "careful-moves 0.1", 15),
        ("cliff", "epsilon-picks-best 0.1", 0.925),
        ("cliff", "boltzmann-picks-best 1", 1 / (1 + 2 / np.e)),
        ("cliff", "boltzmann-earns 0.01", -13),
        ("cliff", "route-ratio 3", 4**3),
        ("cliff", "advantage (3,0) right", -100),
        ("cliff", "expected-target -1 -4 -10 0.1", -5.6),
        ("maze", "one-step-target -1 2", 0.9),
        ("maze", "nudged 2 6 0.25", 3),
        ("snake", "return-spread 50", 8.374),
        ("snake", "return-bias 50 5", 0),
        ("snake", "target-spread 50 1 0", 0.478),
        ("snake", "target-bias 50 1 5", 5),
        ("snake", "target-miss 50 1 1", np.hypot(1, 0.478)),
        ("snake", "lambda-miss 50 0 1", np.hypot(1, 0.478)),
        ("snake", "random-earns", 77.788),
    ],
)
def test_exact_fact_matches_reference_value(world, call, expected):
    assert evaluate_call(call, create_step_state(world)) == pytest.approx(expected, abs=1e-3)


def test_state_aggregation_error_and_weight_count_match_hand_calculation():
    step_state = create_step_state("walk5", policy="random")
    # The four paired cells each have an error of 1/12. The fifth has its own weight.
    assert evaluate_call("group-error 2", step_state) == pytest.approx(np.sqrt(4 / 5) / 12)
    assert evaluate_call("group-weights 2", step_state) == 3


def test_visit_facts_match_hand_computed_returns():
    step_state = play_grid_moves("lrrr", map="G.S.G")
    calls = "visit-returns", "visit-count", "first-visit", "every-visit"
    assert [evaluate_call(f"{call} start", step_state) for call in calls] == ["-4, -2", 2, -4, -3]
    long_game_state = play_grid_moves("lr" * 5 + "rr", map="G.S.G")
    returns_text = evaluate_call("visit-returns start", long_game_state)
    assert returns_text == "-12, -10, … (6 returns that add up to -42)"


@pytest.mark.parametrize("moves", ["rrr", "lrlrrlrr"])
def test_replay_propagates_goal_reward_to_start(moves):
    step_state = play_grid_moves(moves, map="S..G", gamma=0.5, step_reward=0, goal_reward=1)
    assert evaluate_call("replayed-value 1", step_state) == 0
    assert evaluate_call("replayed-value 3", step_state) == 0.25


def test_on_policy_path_follows_middle_row():
    (series,) = evaluate_call("route-chart 0.1", create_step_state("cliff")).series
    assert series.y.tolist() == [0, 1, *[2] * 12, 1, 0]
    assert series.x.tolist() == [0, 0, *range(12), 11, 11]


@pytest.mark.parametrize(
    ("lesson", "condition", "select_boundary"),
    [
        ("bias-and-variance", "target-miss 50 1 $mistake > return-spread 50", min),
        ("sarsa", "careful-moves $epsilon > careful-moves 0", min),
        ("q-learning", "careful-gain $epsilon < 5", max),
        ("others", "team-perfect 8 == team-size", min),
    ],
)
def test_threshold_challenge_accepts_only_boundary_value(lesson, condition, select_boundary):
    session = advance_to_challenge(lesson)
    values, satisfying_values, accepted_values = session.step.dial.values, [], []
    session.adjust_parameter(-len(values))
    for value in values:
        satisfying_values += [value] * evaluate_condition(condition, session.step_state)
        accepted_values += [value] * evaluate_condition(session.step.goal, session.step_state)
        session.adjust_parameter(1)
    assert accepted_values == [select_boundary(satisfying_values)]
