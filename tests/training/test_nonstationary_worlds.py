"""A scheduled world change happens at the same step of every run, however it is advanced."""

import numpy as np
import pytest

import snaketd
from snaketd.training.checkpoint import load_run, save_run
from snaketd.training.inspection.snapshot import Breakpoint
from snaketd.training.inspection.stepper import Stepper
from tests.helpers import create_grid_world, create_trainer

CHANGE_STEP = 40


def create_corridor(**keys):
    """Create a one-step world whose goal (reward 1) becomes a hole (reward -1) at `CHANGE_STEP`."""
    changes = [{"step": CHANGE_STEP, "map": "SH"}]
    return create_grid_world(
        "SG", actions=["right"], goal_reward=1, hole_reward=-1, changes=changes, **keys
    )


def create_maze(change_step=CHANGE_STEP):
    changes = [{"step": change_step, "map": "..G\n.##\n..S"}]
    return create_grid_world(
        "..G/##./..S", gamma=0.9, step_reward=0, goal_reward=1, changes=changes
    )


def test_world_changes_at_same_step_in_every_run():
    trainer = create_trainer(create_corridor(), "q-learning", run_count=3)
    trainer.advance(1000, 50, update_log=[])
    expected_returns = [1] * CHANGE_STEP + [-1] * 10
    assert trainer.all_runs.progress.curve[:, 0, :50].tolist() == [expected_returns] * 3


def test_env_counts_steps_across_episodes():
    env, rewards = snaketd.make_env(create_corridor()), []
    for _ in range(50):
        env.reset()
        rewards.append(env.step(0)[1])
    assert rewards == [1] * CHANGE_STEP + [-1] * 10


def test_world_change_applies_to_user_agent():
    class ConstantActionAgent:
        def __init__(self, n_states, n_actions):
            self.Q_table = np.zeros((n_states, n_actions))

        def sample_action(self, state):
            return 0

        predict_action = sample_action

        def update(self, state, action, reward, next_state, terminated):
            self.Q_table[state, action] = reward

    result = snaketd.train(create_corridor(), ConstantActionAgent, episodes=50)
    assert result.returns.tolist() == [1] * CHANGE_STEP + [-1] * 10
    assert result.optimal_value == result.greedy_value == -1


@pytest.mark.parametrize("chunk_size", [1, 7, CHANGE_STEP, 10**6])
def test_chunked_batch_matches_single_runs(chunk_size):
    world = create_maze()
    batch = create_trainer(world, "q-learning", run_count=4)
    # At the first two limits, the runs are in different phases.
    for episode_limit in (2, 5, 12):
        while batch.episode_count < 4 * episode_limit:
            batch.advance(chunk_size, episode_limit, update_log=[])
    for run_index in range(4):
        single_trainer = create_trainer(world, "q-learning", first_run_index=run_index)
        single_trainer.train(12)
        assert single_trainer.step_count > CHANGE_STEP
        assert np.array_equal(single_trainer.packed_runs[0], batch.packed_runs[run_index])


def test_compiled_runs_change_world_at_same_step():
    compiled, interpreted = (
        create_trainer(create_maze(), "q-learning", run_count=3) for _ in range(2)
    )
    compiled.compile()
    compiled.train(12)
    interpreted.advance(10**6, 12, update_log=[])
    assert np.array_equal(compiled.packed_runs, interpreted.packed_runs)


@pytest.mark.parametrize("save_step", [CHANGE_STEP - 1, CHANGE_STEP, CHANGE_STEP + 1])
def test_resumed_run_keeps_change_schedule(save_step, tmp_path):
    uninterrupted, interrupted = (create_trainer(create_maze(), "dyna-q") for _ in range(2))
    uninterrupted.advance(100, update_log=[])
    interrupted.advance(save_step, update_log=[])
    save_run(tmp_path / "run.npz", interrupted)
    resumed = load_run(tmp_path / "run.npz").trainer
    resumed.advance(100 - save_step, update_log=[])
    assert np.array_equal(resumed.first_run.q, uninterrupted.first_run.q)
    assert np.array_equal(resumed.first_run.visit_counts, uninterrupted.first_run.visit_counts)


def test_stepping_back_restores_true_values_before_change():
    stepper = Stepper(create_trainer(create_maze(), "q-learning", is_monitored=True))
    stepper.advance(CHANGE_STEP + 5)
    snapshot_after, packed_runs = stepper.create_snapshot(), stepper.trainer.packed_runs.copy()
    assert snapshot_after.optimal_solution.start_value == pytest.approx(0.9**5)
    assert f"The map changed at step {CHANGE_STEP}." in snapshot_after.collect_diagnostics()
    for _ in range(6):
        assert stepper.step_back()
    snapshot_before = stepper.create_snapshot()
    assert snapshot_before.optimal_solution.start_value == pytest.approx(0.9)
    assert not snapshot_before.last_change_step
    stepper.advance(6)
    assert np.array_equal(stepper.trainer.packed_runs, packed_runs)


def test_stepper_pauses_on_hazard_in_changed_world():
    stepper = Stepper(create_trainer(create_corridor(), "q-learning", is_monitored=True))
    assert stepper.advance(100, Breakpoint("mishap"))
    assert stepper.trainer.step_count == CHANGE_STEP + 1


def test_opened_cell_uses_only_available_actions():
    world = create_grid_world(
        "S # 1/_ _ 2", gamma=0.9, changes=[{"step": 5, "map": "S _ 1\n_ # 2"}]
    )
    trainer = create_trainer(world, "q-learning", {"epsilon": 1})
    trainer.advance(500, update_log=[])
    visit_counts = trainer.first_run.visit_counts[1]
    assert visit_counts.any() and not visit_counts[world.parse_action("exit")]
