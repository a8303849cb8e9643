"""Interactive stepping: undo, breakpoints, update explanations and diagnostics."""

import numpy as np
import pytest

import snaketd
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.planner_stepper import PlannerStepper
from snaketd.training.inspection.snapshot import Breakpoint
from snaketd.training.inspection.stepper import Stepper
from tests.helpers import METHOD_VARIANTS, create_trainer


def create_stepper(world, method, **options):
    return Stepper(create_trainer(world, method, options, is_monitored=True))


def test_stepping_back_then_forward_restores_same_state():
    stepper = create_stepper("cliff", "sarsa", epsilon=0.1)
    stepper.trainer.compile()
    stepper.advance(5000)
    for step in range(1200):
        stepper.advance(1)
        if step == 600:
            options = {**stepper.settings.format_options(), "epsilon": 0.5}
            stepper.update_settings(create_settings(stepper.world, "sarsa", options))
    expected_runs = stepper.trainer.packed_runs.copy()
    assert all(stepper.step_back() for _ in range(1100))
    assert stepper.trainer.step_count == 5100
    stepper.advance(1100)
    assert np.array_equal(stepper.trainer.packed_runs, expected_runs)


@pytest.mark.parametrize(("method", "options"), METHOD_VARIANTS)
def test_explanation_terms_sum_to_update_target(method, options):
    stepper, explained_count = create_stepper("lake", method, **options, initial=0.5), 0
    for _ in range(120):
        previous_q = stepper.trainer.first_run.q.copy()
        stepper.advance(1)
        snapshot = stepper.create_snapshot()
        changed_states = np.flatnonzero((snapshot.q != previous_q).any(axis=1))
        assert set(changed_states) <= set(snapshot.update_magnitudes)
        if rows := {row.name: row for row in snapshot.explanation.rows}:
            explained_count += 1
            total = sum(term.value * term.weight for term in snapshot.explanation.target_terms)
            assert total == pytest.approx(float(rows["target"].result), abs=1e-3)
    assert explained_count > 3
    assert stepper.step_back() and np.array_equal(stepper.trainer.first_run.q, previous_q)


def test_q_learning_explanation_shows_target_error_and_new_value():
    stepper = create_stepper("cliff", "q-learning", alpha=0.5, epsilon=0, initial=-4, gamma=0.5)
    stepper.trainer.first_run.q[36] = -9, -2, -9, -9
    stepper.advance(1)
    explanation = stepper.create_snapshot().explanation
    assert explanation.headline == "(3,0) right, greedy → reward -100 → falls, (3,0)"
    assert [row[2:] for row in explanation.rows] == [
        ("-100 + 0.5 × -2.00", "-101.00"),
        ("-101.00 - -2.00", "-99.00"),
        ("-2.00 + 0.5 × -99.00", "-51.50"),
    ]


def test_advance_stops_at_every_breakpoint_event():
    stepper = create_stepper("cliff", "sarsa", epsilon=0.1)
    assert stepper.advance(10**5, Breakpoint("mishap"))
    assert stepper.create_snapshot().last_transition.reward == -100
    assert stepper.advance(10**5, Breakpoint("visit", 5))
    assert stepper.create_snapshot().agent_state == 5
    assert stepper.advance(10**5, Breakpoint("exploring"))
    assert "explored" in stepper.create_snapshot().explanation.headline
    assert stepper.advance(10**5, Breakpoint("episode"))
    assert stepper.create_snapshot().last_transition.terminated


@pytest.mark.parametrize(
    ("method", "options", "name", "start_value"),
    [
        ("q-learning", {}, "q*", -13),
        ("sarsa", {"epsilon": 0.1}, "while exploring at ε=0.1", -20.708),
        ("td0", {"policy": "optimal"}, "optimal policy", -13),
    ],
)
def test_true_values_match_convergence_target_of_method(method, options, name, start_value):
    true_values = create_stepper("cliff", method, **options).create_snapshot().true_values
    assert name in true_values.name
    assert true_values.start_value == pytest.approx(start_value, abs=5e-4)


def test_diagnostics_report_loop_truncation_and_unvisited_states():
    stepper = create_stepper("cliff", "sarsa", **{"max-steps": 2, "alpha": 0})
    stepper.advance(6)
    loop_message, truncation_message, unvisited_message = (
        stepper.create_snapshot().collect_diagnostics()
    )
    assert loop_message == "The greedy policy never finishes: it loops at (0,0)."
    assert truncation_message == "3 episodes truncated at 2 steps."
    assert unvisited_message.endswith("states never visited.")


def test_stepper_stops_on_divergence():
    stepper = create_stepper("walk19", "td-lambda", alpha=1, lambda_=1, traces="accumulating")
    assert any(stepper.advance(200) for _ in range(200))
    assert "lower alpha" in stepper.create_snapshot().failure_message


def test_long_run_curve_keeps_early_episodes():
    stepper = create_stepper("cliff", "sarsa", epsilon=0.1)
    stepper.trainer.compile()
    stepper.advance(300_000)
    curves = stepper.create_snapshot().curves
    assert curves.is_logarithmic and len(curves.episodes) < 400
    expected_returns = snaketd.train("cliff", "sarsa", 20, epsilon=0.1).returns
    assert curves.returns[:20].tolist() == expected_returns.tolist()


def test_value_iteration_propagates_one_cell_per_sweep_and_steps_back():
    cliff = snaketd.load_world("cliff")
    stepper = PlannerStepper(cliff, create_settings(cliff, "value-iteration"))
    stepper.advance(3)
    assert stepper.create_snapshot().q[35, 2] == -1 and stepper.create_snapshot().q[36, 0] == -4
    assert stepper.step_back() and stepper.create_snapshot().q[36, 0] == -3
    assert stepper.advance(100) and stepper.create_snapshot().policy_value.value == -13
