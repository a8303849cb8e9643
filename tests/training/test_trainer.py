"""The trainer: reproducibility, schedules, learning curves, sampling and divergence."""

import math

import numpy as np
import pytest

import snaketd
from snaketd.algorithms.config.preset_values import get_adjusted_value
from snaketd.errors import InputError
from snaketd.training.configuration import create_settings
from snaketd.training.sampling import build_alias_table
from tests.helpers import METHOD_VARIANTS, create_trainer


@pytest.mark.parametrize(("method", "options"), METHOD_VARIANTS)
def test_compiled_matches_chunked_interpreted_run(method, options):
    compiled, interpreted = (
        create_trainer("snake", method, options, seed=5, run_count=3) for _ in range(2)
    )
    compiled.compile()
    compiled.advance(10**6, step_limit=1000)
    while interpreted.step_count < 3000:
        interpreted.advance(37, update_log=[], step_limit=1000)  # a log forces the interpreter
    assert compiled.is_compiled and compiled.episode_count > 20
    assert compiled.packed_runs.tobytes() == interpreted.packed_runs.tobytes()


@pytest.mark.parametrize("method", ["sarsa", "q-learning"])
def test_batched_run_matches_single_monitored_run(method):
    batch = create_trainer("cliff", method, run_count=5)
    single_trainer = create_trainer("cliff", method, first_run_index=3, is_monitored=True)
    for trainer in (batch, single_trainer):
        trainer.compile()
        trainer.train(200)
    assert np.array_equal(batch.all_runs.q[3], single_trainer.first_run.q)
    assert not np.array_equal(batch.all_runs.q[2], single_trainer.first_run.q)


def test_short_run_is_prefix_of_long_run():
    short_returns, long_returns = (
        snaketd.train("cliff", "sarsa", episode_count).returns for episode_count in (100, 300)
    )
    assert np.array_equal(short_returns, long_returns[:100])


def test_schedules_decay_by_step_episode_and_visit():
    trainer = create_trainer("cliff", "sarsa", {"epsilon": "1:0.1:500", "alpha": "0.5:0.2:3ep"})
    trainer.advance(700)
    assert trainer.first_run.schedule_values == pytest.approx(
        [0.1 + 0.9 * math.exp(-700 / 500), 0.2 + 0.3 * math.exp(-trainer.episode_count / 3)]
    )
    agent = snaketd.make_agent("cliff", "q-learning", alpha="3/n")
    for reward in (4, 8):
        agent.update(0, 0, reward, 1, True)
    assert agent.Q_table[0, 0] == 4 + 3 / 4 * (8 - 4)


def test_bucket_merging_preserves_curve_size_and_sum():
    coarse_trainer = create_trainer("cliff", "q-learning", bucket_count=8)
    fine_trainer = create_trainer("cliff", "q-learning", bucket_count=128)
    for trainer in (coarse_trainer, fine_trainer):
        trainer.train(100)
    coarse_curve = coarse_trainer.first_run.progress.curve
    fine_curve = fine_trainer.first_run.progress.curve
    assert coarse_curve.shape == (2, 8)
    assert coarse_curve[0].tolist() == fine_curve[0].reshape(8, 16).sum(axis=1).tolist()


def test_alias_table_reproduces_probabilities():
    rows = np.random.default_rng(0).dirichlet(np.full(5, 0.3), 50) * (np.arange(5) != 2)
    table = build_alias_table(rows / rows.sum(axis=1, keepdims=True))
    acceptance = table.acceptance_threshold / 2**32
    probabilities = acceptance + np.bincount(table.alias, 1 - acceptance, 250)
    expected = rows / rows.sum(axis=1, keepdims=True)
    # A random draw has 32 bits.
    assert probabilities.reshape(50, 5) / 5 == pytest.approx(expected, abs=2**-32)


def test_exploring_starts_are_uniform_over_reachable_pairs():
    trainer = create_trainer("lake", "mc-exploring-starts", {"max-steps": 1})
    trainer.train(8800)
    visit_counts = trainer.first_run.visit_counts
    assert not visit_counts[~trainer.world.decision_state_mask].any()
    assert visit_counts[trainer.world.decision_state_mask] == pytest.approx(200, abs=60)


def test_divergence_raises_error_naming_alpha():
    with pytest.raises(InputError, match=r"diverging.*alpha"):
        snaketd.train("walk19", "td-lambda", 5000, alpha=1, lambda_=1, traces="accumulating")


@pytest.mark.parametrize(
    ("options", "direction", "expected"),
    [
        ({"epsilon": 0.1}, 1, "0.2"),
        ({"epsilon": 0.15}, -1, "0.1"),
        ({"epsilon": 1}, 1, "1"),
        ({"temperature": 1}, 1, "0.1"),
    ],
)
def test_adjusted_value_is_next_preset(options, direction, expected):
    settings = create_settings(snaketd.load_world("cliff"), "sarsa", options)
    assert get_adjusted_value(settings, "epsilon", direction) == expected


def test_rms_error_averages_over_decision_states():
    result = snaketd.train("walk5", "td0", 0, initial=0.5)
    # The true values are 1/6 to 5/6, so the errors are 2/6, 1/6, 0, -1/6 and -2/6.
    assert result.rms_error == pytest.approx(math.sqrt((4 + 1 + 0 + 1 + 4) / 36 / 5))
