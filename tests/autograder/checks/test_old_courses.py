"""Code that was written for other libraries, other worlds or a loop of its own."""

import pytest

from snaketd.autograder.adapters.agent_file import load_agent_method
from snaketd.errors import AgentError
from snaketd.experiments.experiment import Experiment, MethodConfig
from snaketd.training.configuration import create_settings
from snaketd.training.trainer import create_trainer
from snaketd.worlds.catalog import load_world
from tests.autograder.adapters.running import engine_for, trained, written
from tests.autograder.checks.examining import verdict_on

AGENT = """
import numpy as np

class Learner:
    def __init__(self, n_states, n_actions, alpha=0.2, gamma=0.9, epsilon=0.1, lam=0.5):
        self.Q, self.nA = np.zeros((n_states, n_actions)), n_actions
        self.alpha, self.gamma, self.epsilon, self.lam = alpha, gamma, epsilon, lam
        self.E = np.zeros((n_states, n_actions))

    def act(self, s):
        explores = np.random.rand() < self.epsilon
        return np.random.randint(self.nA) if explores else self.Q[s].argmax()
"""
Q_LEARNING = f"""{AGENT}
    def update(self, s, a, r, s2, done):
        later = 0 if done else self.Q[s2].max()
        self.Q[s, a] += self.alpha * (r + self.gamma * later - self.Q[s, a])
"""
TRACED = f"""{AGENT}
    def update(self, s, a, r, s2, a2):
        self.E[s, a] += 1
        self.Q += self.alpha * (r + self.gamma * self.Q[s2, a2] - self.Q[s, a]) * self.E
        self.E *= self.gamma * self.lam
"""
EPISODIC = f"""{AGENT}
    def update(self, episode):
        assert self.nA
        for at, (s, a, _) in enumerate(episode):
            gain = sum(self.gamma**k * each[2] for k, each in enumerate(episode[at:]))
            self.Q[s, a] += self.alpha * (gain - self.Q[s, a])
"""
FOR_BLACKJACK = """
from collections import defaultdict
from course import plotting

def average(policy, env, episodes, gamma):
    V, gains, record = defaultdict(float), defaultdict(list), plotting.Record(episodes)
    for number in range(episodes):
        hand, over, seen = env.reset(), False, []
        while not over:
            after, pay, over, _ = env.step(policy(hand))
            record.pay[number] += pay
            seen, hand = [(tuple(hand), pay), *seen], after
        gain = 0
        for hand, pay in seen:
            gain = pay + gamma * gain
            gains[hand].append(gain)
            V[hand] = sum(gains[hand]) / len(gains[hand])
    return V
"""
PLANNER = """
class {name}:
    def __init__(self, env, gamma):
        self.P, self.gamma, self.V = env.P, gamma, [0.0] * env.nS
        self.pi = [[0.25] * 4] * env.nS

    def worths(self, s):
        rows = self.P[s].values()
        return [sum(p * (r + self.gamma * self.V[t]) for p, t, r, _ in row) for row in rows]

    def {method}(self, sweeps):
        for _ in range(sweeps):
            self.V = [{backup} for s in self.P]
"""
BEST, FOLLOWED = "max(self.worths(s))", "sum(p * q for p, q in zip(self.pi[s], self.worths(s)))"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("self.E = ", "self.device = absent_torch.device('cpu'); self.E = "),
        ("    def update", "    @absent_torch.timed(unit='s')\n    def update"),
        ("later = 0 ", "later = np.float(np.Infinity < 0) "),
    ],
)
def test_what_is_missing_here_and_changes_no_table_is_no_fault(old, new):
    source = "import absent_torch\n" + Q_LEARNING.replace(old, new)
    assert verdict_on(source, "q-learning").passed


def test_a_missing_module_that_the_update_needs_is_named():
    source = "import absent_maths\n" + Q_LEARNING.replace("self.Q[s2].max()", "absent_maths.max()")
    assert "No module named 'absent_maths'" in verdict_on(source, "q-learning").message


def test_traces_are_cleared_only_for_an_agent_that_cannot_know_of_ends():
    assert verdict_on(TRACED, "sarsa-lambda").passed
    told = TRACED.replace("s2, a2):", "s2, a2, done):")
    assert verdict_on(told, "sarsa-lambda").mistake == "traces-not-cleared"


@pytest.mark.parametrize(
    "loop", ["(s, a, _) in enumerate(episode)", "(s, a) in enumerate(x[:2] for x in episode)"]
)
def test_an_episode_has_three_fields_unless_its_code_asks_for_more(loop):
    source = EPISODIC.replace("(s, a, _) in enumerate(episode)", loop)
    assert "a list of (state, action, reward))" in "".join(engine_for(source).understood)
    assert verdict_on(source, "mc").passed


def test_a_function_for_blackjack_gets_its_states_in_tuples():
    assert verdict_on(FOR_BLACKJACK, "mc-prediction").passed
    undiscounted = FOR_BLACKJACK.replace("gamma * gain", "gain")
    assert verdict_on(undiscounted, "mc-prediction").mistake == "missing-gamma"


def test_tuples_are_found_to_be_wanted_where_episodes_are_long():
    at_the_end = FOR_BLACKJACK.replace("(tuple(hand), pay)", "(hand, pay)")
    at_the_end = at_the_end.replace("gains[hand].append", "gains[tuple(hand)].append")
    method = load_agent_method(written(at_the_end))
    world = load_world("cliff")
    engine = create_trainer(world, create_settings(world, method, {}))
    for _ in engine.train_in_chunks(2):
        pass
    assert engine.get_estimates().min() < 0


def test_a_function_named_for_another_method_is_not_the_one_marked():
    other = "\ndef td_lambda(policy, env):\n    V = {0: 1}\n    V[0] = env.step(0)\n    return V"
    assert verdict_on(FOR_BLACKJACK + other, "mc-prediction").passed


@pytest.mark.parametrize(
    ("name", "method", "backup", "planner"),
    [
        ("Solver", "value_iteration", BEST, "value-iteration"),
        ("ValueIteration", "solve", BEST, "value-iteration"),
        ("Solver", "evaluate_policy", FOLLOWED, "policy-evaluation"),
    ],
)
def test_a_planner_may_be_a_class(name, method, backup, planner):
    source = PLANNER.format(name=name, method=method, backup=backup)
    assert verdict_on(source, planner).passed
    assert not verdict_on(source.replace("p * (r", "p * (-r"), planner).passed


@pytest.mark.parametrize("method", ["sarsa", "expected-sarsa", "n-step-sarsa", "q-lambda", "mc"])
def test_another_method_earns_nothing_for_its_updates(method):
    verdict = verdict_on(Q_LEARNING, method)
    assert verdict.score == 0.2
    assert "this is Q-learning" in verdict.advice


def test_double_q_that_returns_some_other_table_is_told_so():
    source = """
import numpy as np
def double_q(env, episodes):
    Q1, Q2, kept = np.zeros((3, env.nS, env.nA))
    for _ in range(episodes):
        s, over = env.reset(), False
        while not over:
            a = env.action_space.sample()
            after, r, over, _ = env.step(a)
            Q1[s, a], s = r, after
    return kept + 1
"""
    assert "must return the mean of its two tables" in verdict_on(source, "double-q").message


def test_a_world_that_an_agent_cannot_play_is_said_to_be_so():
    with pytest.raises(AgentError, match="cannot play gambler"):
        trained(engine_for(Q_LEARNING, "gambler", epsilon=1), 20)
    four_moves = Q_LEARNING.replace("n_actions, alpha", "alpha").replace("n_actions", "4")
    four_moves = four_moves.replace("np.zeros((n_states, 4))", "np.zeros((n_states, 2))")
    with pytest.raises(AgentError, match="written for more actions"):
        trained(engine_for(four_moves, "walk5", epsilon=1), 20)


def test_agents_of_one_name_are_labelled_by_their_files():
    def labels(*methods):
        contenders = tuple(MethodConfig(each, {}) for each in methods)
        return [
            each.label for each in Experiment(load_world("cliff"), contenders).build_conditions()
        ]

    one, other = (load_agent_method(written(Q_LEARNING, name)) for name in ("one.py", "other.py"))
    assert labels(one, other) == ["one.py", "other.py"]
    assert labels(one) == ["Learner"]
