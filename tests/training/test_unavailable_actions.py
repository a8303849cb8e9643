"""No method selects, counts or updates an action that is unavailable in a state."""

import math
import random

import numpy as np
import pytest

import snaketd
from snaketd.algorithms.common.exploration import get_behavior_probability
from snaketd.algorithms.common.method import CONTROL, PREDICTION
from snaketd.algorithms.registry import METHODS, get_method_names
from snaketd.games.demonstrations import DemonstrationAgent
from snaketd.training.checkpoint import export_arrays, load_run, save_run
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.diagnostics import DiagnosticInput, diagnose_convergence
from snaketd.training.evaluation import PolicyValue, compute_true_values
from snaketd.training.trainer import Trainer
from snaketd.worlds.world_file import create_world
from tests.helpers import METHOD_VARIANTS, create_robot_world, create_trainer

METHOD_CONFIGS = [
    *((name, {}) for name in get_method_names(CONTROL, PREDICTION)),
    *((name, options) for name, options in METHOD_VARIANTS if options),
]


def create_table_world(outcomes, gamma=0.9):
    action_names = [f"a{action}" for action in range(len(outcomes[0]))]
    start = [1] + [0] * (len(outcomes) - 1)
    keys = {"actions": action_names, "start": start, "outcomes": outcomes}
    return create_world({"kind": "table", "gamma": gamma, **keys})


def generate_outcomes(seed, state_count=5, action_count=2):
    """Generate random outcomes. Rewards are negative, so an action left at 0 would look best."""
    rng, is_episodic = random.Random(seed), seed % 2 == 0

    def generate_outcome(probability, terminated):
        return [probability, rng.randrange(state_count), -rng.randint(1, 5), terminated]

    return [
        [
            [generate_outcome(0.75, False), generate_outcome(0.25, is_episodic)]
            for _ in range(action_count)
        ]
        for _ in range(state_count)
    ]


@pytest.mark.parametrize(("method", "options"), METHOD_CONFIGS, ids=str)
def test_unavailable_actions_do_not_affect_learning(method, options):
    # Two available actions among five columns must be learned as in a world with only those two.
    for seed, extra_options in enumerate([{}, {"temperature": 2}, {"epsilon": 0.5}]):
        outcomes, rng = generate_outcomes(seed), random.Random(seed)
        columns = [sorted(rng.sample(range(5), 2)) for _ in outcomes]
        masked_outcomes = [
            [dict(zip(available_columns, row, strict=True)).get(action, []) for action in range(5)]
            for available_columns, row in zip(columns, outcomes, strict=True)
        ]
        world = create_table_world(masked_outcomes)
        overrides = filter_supported_options(
            method, {"features": "one-hot", "max-steps": 12, **extra_options, **options}
        )
        settings = create_settings(create_table_world(outcomes), method, overrides)
        dense_trainer = Trainer(create_table_world(outcomes), settings, seed)
        masked_trainer = Trainer(world, settings, seed, is_monitored=True)
        for _ in range(150):
            dense_trainer.advance(1, update_log=[])
            masked_trainer.advance(1, update_log=[])
            outcome = masked_trainer.first_run.monitor.last_step.outcome
            assert world.table.probability.flat[outcome] > 0
        q, visit_counts = masked_trainer.first_run.q, masked_trainer.first_run.visit_counts
        if METHODS[method].category == PREDICTION:
            assert np.isfinite(q).all()
            continue
        assert (q[~world.action_mask] == -np.inf).all()
        assert not visit_counts[~world.action_mask].any()
        assert np.isfinite(q[world.action_mask]).all()
        # A network shares each column's output unit among states, so the columns matter.
        if overrides.get("features") != "network":
            available_q = np.take_along_axis(q, np.array(columns), axis=1)
            assert available_q[world.decision_state_mask] == pytest.approx(
                dense_trainer.first_run.q[world.decision_state_mask]
            )


@pytest.mark.parametrize(
    ("method", "options", "next_value"),
    [
        ("q-learning", {}, -2),
        ("expected-sarsa", {"epsilon": 0.5}, 0.75 * -2 + 0.25 * -6),
        ("expected-sarsa", {"temperature": 4}, (-2 - 6 / math.e) / (1 + 1 / math.e)),
    ],
)
def test_targets_use_only_available_actions(method, options, next_value):
    agent = snaketd.make_agent(create_robot_world(), method, alpha=1, **options)
    agent.Q_table[0, :2] = -2, -6
    agent.update(1, 2, 0, 0, False)
    assert agent.Q_table[1, 2] == pytest.approx(0.9 * next_value)


def test_epsilon_is_split_among_available_actions():
    trainer = create_trainer(create_robot_world(), "mc-off-policy", {"epsilon": 0.3})
    trainer.first_run.q[:, 0] = 1
    probabilities = [
        get_behavior_probability(trainer.create_agent_view(), state, 1) for state in (0, 1)
    ]
    assert probabilities == pytest.approx([0.15, 0.1])


def test_compiled_run_matches_interpreted_with_unavailable_actions():
    compiled, interpreted = (
        create_trainer(create_robot_world(), "expected-sarsa") for _ in range(2)
    )
    compiled.compile()
    compiled.advance(2000)
    interpreted.advance(2000, update_log=[])
    assert compiled.packed_runs.tobytes() == interpreted.packed_runs.tobytes()


def test_env_and_agent_reject_unavailable_action():
    env, agent = snaketd.make_env(create_robot_world()), snaketd.make_agent(create_robot_world())
    mask = env.reset()[1]["action_mask"]
    assert mask.tolist() == [1, 1, 0] and mask.dtype == np.int8
    message = r"lacks action 2 \(recharge\); it has 0 \(search\), 1 \(wait\)"
    for invalid_call in (
        lambda: env.step(2),
        lambda: agent.update(0, 2, 0, 1, False),
        lambda: agent.update(1, 2, 0, 0, False, next_action=2),
    ):
        with pytest.raises(snaketd.InputError, match=message):
            invalid_call()
    for _ in range(20):
        state, *_, info = env.step(0)
        assert info["action_mask"][2] == state


class LastActionAgent:
    """A user's agent that always selects the last action, even where it is unavailable."""

    def __init__(self, n_states, n_actions):
        self.Q_table = np.zeros((n_states, n_actions))
        self.last_actions = [n_actions - 1] * n_states

    def sample_action(self, state):
        return self.last_actions[state]

    predict_action = sample_action

    def update(self, state, action, reward, next_state, terminated):
        pass


class LastAvailableActionAgent(LastActionAgent):
    """A user's agent that selects each state's last available action."""

    def __init__(self, available):
        super().__init__(*available.shape)
        self.last_actions = [np.flatnonzero(row)[-1] for row in available]


def test_user_agent_needs_action_mask_to_avoid_unavailable_action():
    with pytest.raises(snaketd.InputError, match=r"sample_action: .* lacks action 2 .*`available`"):
        snaketd.train(create_robot_world(), LastActionAgent, 1)
    result = snaketd.train(create_robot_world(), LastAvailableActionAgent, 1)
    assert result.greedy_value == pytest.approx(10) and np.isnan(result.q[0, 2])
    assert result.returns[0] == pytest.approx(10, abs=1e-3)  # "wait" pays 1 per step, at γ = 0.9


@pytest.mark.parametrize("method", get_method_names(CONTROL, PREDICTION))
def test_resumed_run_matches_uninterrupted_run(method, tmp_path):
    trainer = create_trainer(create_robot_world(), method, {"max-steps": 20})
    trainer.advance(33, update_log=[])
    save_run(tmp_path / "run.npz", trainer)
    resumed = load_run(tmp_path / "run.npz").trainer
    for current_trainer in (trainer, resumed):
        current_trainer.advance(33, update_log=[])
    np.testing.assert_equal(export_arrays(resumed.first_run), export_arrays(trainer.first_run))


def test_load_run_rejects_pending_unavailable_action(tmp_path):
    trainer = create_trainer(create_robot_world(), "sarsa")
    trainer.advance(3, update_log=[])
    trainer.first_run.progress.counters.state, trainer.first_run.progress.counters.action = 0, 2
    save_run(tmp_path / "run.npz", trainer)
    with pytest.raises(snaketd.InputError, match="damaged"):
        load_run(tmp_path / "run.npz")


def test_demonstration_agent_excludes_unavailable_action_from_max():
    world = create_robot_world()
    demonstration_agent = DemonstrationAgent(world, "q-learning")
    demonstration_agent.online_agent.Q_table[0, :2] = -2, -6
    demonstration_agent.observe_move(world.get_transition(1, 2, 0), is_last_move=False)
    assert demonstration_agent.online_agent.Q_table[1, 2] == pytest.approx(0.9 * -2)
    assert demonstration_agent.compute_greedy_mask().tolist()[0] == [False] * 3


def test_noop_action_in_stochastic_world_shortens_default_horizon():
    horizons = [
        create_trainer(name, "sarsa").settings.horizon for name in ("gambler", "lake", "cliff")
    ]
    assert horizons == [30, 1000, 0]


def test_diagnostic_suggests_longer_horizon():
    # Terminating pays 1 immediately, or 3 one step later, which is beyond a horizon of 1.
    world = create_table_world(
        [[[[1, 0, 1, True]], [[1, 1, 0, False]]], [[[1, 0, 3, True]], []]], gamma=1
    )
    trainer = create_trainer(world, "q-learning", {"horizon": 1})
    true_values = compute_true_values(world, trainer.settings, 0.1, trainer.first_run.q)
    run_summary = DiagnosticInput(
        world,
        trainer.settings,
        100,
        trainer.first_run.visit_counts,
        PolicyValue(1, 1),
        0,
        true_values,
    )
    assert diagnose_convergence(run_summary).remedy == "--horizon 10"
