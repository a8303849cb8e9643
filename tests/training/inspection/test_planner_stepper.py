"""Stepping planners one sweep at a time, and the Bellman backups that explain each sweep."""

import numpy as np
import pytest

import snaketd
from snaketd.algorithms.common.method import PLANNER
from snaketd.algorithms.registry import get_method_names
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.planner_stepper import PlannerStepper
from tests.helpers import create_grid_world, create_random_world, create_robot_world


def create_planner_stepper(world, method="policy-evaluation", **options):
    world = snaketd.load_world(world)
    return PlannerStepper(world, create_settings(world, method, options))


def test_sweeps_match_figure_4_1_forward_and_backward():
    stepper = create_planner_stepper("corners")
    stepper.advance(3)
    assert stepper.create_snapshot().planner_values[:4].tolist() == [0, -2.4375, -2.9375, -3]
    assert stepper.step_back()
    assert stepper.create_snapshot().planner_values[:4].tolist() == [0, -1.75, -2, -2]
    assert stepper.create_snapshot().true_values.table[1:4, 0] == pytest.approx([-14, -20, -22])
    assert stepper.advance(1000) and stepper.create_snapshot().rms_error < 1e-7


@pytest.mark.parametrize(
    ("method", "unit"), [("policy-iteration", "iteration"), ("value-iteration", "sweep")]
)
def test_unit_is_iteration_for_policy_iteration_and_sweep_for_value_iteration(method, unit):
    stepper = create_planner_stepper("corners", method)
    stepper.advance(1)
    snapshot = stepper.create_snapshot()
    assert snapshot.unit == unit
    assert snapshot.explanation.headline.startswith(f"{unit.capitalize()} 1: ")


def test_evaluation_of_improper_policy_never_converges():
    stepper = create_planner_stepper(create_grid_world("S.G"), policy={"*": "left"})
    assert not stepper.advance(50)
    snapshot = stepper.create_snapshot()
    assert snapshot.planner_values[0] == -50 and snapshot.true_values.start_value == -np.inf
    assert "never end from 2 states" in snapshot.collect_diagnostics()[0]


@pytest.mark.parametrize("method", get_method_names(PLANNER))
def test_backup_terms_sum_to_sweep_result(method):
    for world in (
        create_robot_world(),
        snaketd.load_world("four-by-three"),
        *map(create_random_world, range(8)),
    ):
        stepper = create_planner_stepper(world, method)
        for _ in range(3):
            stepper.advance(1)
            snapshot = stepper.create_snapshot()
            for state in np.flatnonzero(world.decision_state_mask):
                backup = snapshot.sweep_record.compute_backup(state)
                action_values = [
                    sum(
                        probability * (reward + world.gamma * value)
                        for probability, reward, _, value in action_backup.branches
                    )
                    for action_backup in backup.actions
                ]
                assert action_values == pytest.approx(
                    [action_backup.q for action_backup in backup.actions]
                )
                assert len(action_values) == world.action_mask[state].sum()
                weights = [action_backup.weight for action_backup in backup.actions]
                mean = sum(
                    weight * q for weight, q in zip(weights, action_values, strict=True) if weight
                )
                expected_value = max(action_values) if backup.is_maximizing else mean
                if backup.is_zero_reward_loop:
                    expected_value = 0
                assert backup.new_value == snapshot.planner_values[state]
                assert backup.new_value == pytest.approx(expected_value)
