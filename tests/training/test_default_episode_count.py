"""A default run uses its step budget, rounded up to two significant digits of episodes."""

import pytest

from snaketd.training import run
from tests.helpers import create_trainer

ROUND_EPISODE_COUNTS = [*range(1, 100), *range(100, 1000, 10)]


@pytest.mark.parametrize("episode_count", [1, 7, 100, 120])
@pytest.mark.parametrize("extra_step_count", [0, 1])
def test_default_run_ends_at_first_round_count_after_budget(
    episode_count, extra_step_count, monkeypatch
):
    reference_trainer = create_trainer("walk5", "td0")
    reference_trainer.train(episode_count)
    monkeypatch.setattr(
        run, "get_step_budget", lambda *_: reference_trainer.step_count + extra_step_count
    )
    result = run.run_training(create_trainer("walk5", "td0"))
    expected_index = ROUND_EPISODE_COUNTS.index(episode_count) + extra_step_count
    assert result.episodes == ROUND_EPISODE_COUNTS[expected_index]
