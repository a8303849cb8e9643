"""The SARSA loop in docs/methods.md computes the same table as the trainer."""

import re

import numpy as np
import pytest

import snaketd
from snaketd.algorithms.common.rng import create_rngs, derive_run_seeds, draw_random_bits
from tests.helpers import ROOT, create_trainer


@pytest.mark.parametrize(("world", "seed", "gamma"), [("cliff", 1, 1), ("windy", 2, 0.9)])
def test_documented_sarsa_loop_matches_trainer(world, seed, gamma):
    document_text, namespace = (ROOT / "docs/methods.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", document_text, re.DOTALL)[1], namespace)
    rng = create_rngs(derive_run_seeds(seed, 0, 1))[0].data

    def select_epsilon_greedy(q, state):
        exploration_sample, action_sample = (bits / 2**32 for bits in draw_random_bits(rng))
        candidate_actions = (
            range(4) if exploration_sample < 0.1 else np.flatnonzero(q[state] == q[state].max())
        )
        return candidate_actions[int(action_sample * len(candidate_actions))]

    env = snaketd.make_env(world, max_steps=0)
    q = np.zeros((env.n_states, env.n_actions))
    namespace["sarsa"](env, q, select_epsilon_greedy, episodes=40, alpha=0.3, gamma=gamma)

    options = {"alpha": 0.3, "epsilon": 0.1, "gamma": gamma, "initial": 0, "max-steps": 0}
    trainer = create_trainer(world, "sarsa", options, seed)
    trainer.train(40)
    assert q.any() and np.array_equal(trainer.first_run.q, q)
