"""Policy evaluation, value iteration and policy iteration as functions of P."""

import pytest

from snaketd.autograder.checks.checker import check_file
from snaketd.errors import InputError
from tests.autograder.adapters.course_functions import written

OF_P = """
def worth(P, s, a, V, gamma):
    return sum(p * (r + gamma * V[s2]) for p, s2, r, done in P[s][a])

def policy_evaluation(P, nS, nA, policy, gamma=0.9, tol=1e-3):
    V = np.zeros(nS)
    while True:
        old = V.copy()
        for s in range(nS):
            V[s] = worth(P, s, policy[s], old, gamma)
        if np.max(np.abs(V - old)) < tol:
            return V

def policy_improvement(P, nS, nA, value_from_policy, policy, gamma=0.9):
    V = value_from_policy
    return np.array([np.argmax([worth(P, s, a, V, gamma) for a in range(nA)]) for s in range(nS)])

def policy_iteration(P, nS, nA, gamma=0.9, tol=1e-3):
    policy = np.zeros(nS, dtype=int)
    while True:
        V = policy_evaluation(P, nS, nA, policy, gamma, tol)
        better = policy_improvement(P, nS, nA, V, policy, gamma)
        if (better == policy).all():
            return V, policy
        policy = better
"""
OF_ENV = """
def policy_eval(policy, env, discount_factor=1.0, theta=0.00001):
    V = np.zeros(env.nS)
    while True:
        delta = 0
        for s in range(env.nS):
            v = 0
            for a, action_prob in enumerate(policy[s]):
                for prob, next_state, reward, done in env.P[s][a]:
                    v += action_prob * prob * (reward + discount_factor * V[next_state])
            delta = max(delta, abs(v - V[s]))
            V[s] = v
        if delta < theta:
            return V

def value_iteration(env, theta=0.0001, discount_factor=1.0):
    V, n = np.zeros(env.observation_space.n), env.action_space.n
    def ahead(s):
        rows = env.unwrapped.P[s]
        return [sum(p * (r + discount_factor * V[t]) for p, t, r, _ in rows[a]) for a in range(n)]
    while True:
        delta = 0
        for s in range(env.nS):
            best = max(ahead(s))
            delta, V[s] = max(delta, abs(best - V[s])), best
        if delta < theta:
            break
    policy = np.zeros((env.nS, n))
    for s in range(env.nS):
        ties = np.isclose(ahead(s), max(ahead(s)))
        policy[s] = ties / ties.sum()
    return policy, V
"""
CALLABLE = """
GAMMA = 0.7
def evaluate(pi, P, gamma=1.0):
    before = np.zeros(len(P))
    while True:
        V = np.zeros(len(P))
        for s in range(len(P)):
            for p, s2, r, done in P[s][pi(s)]:
                V[s] += p * (r + gamma * before[s2] * (not done))
        if np.max(np.abs(before - V)) < 0.1:
            return V
        before = V

def solve(P):
    V = {s: 0.0 for s in P}
    for _ in range(100):
        Q = [[sum(p * (r + GAMMA * V[t]) for p, t, r, _ in P[s][a]) for a in P[s]] for s in P]
        V = {s: max(Q[s]) for s in P}
    return Q, V, lambda s: 3 - int(np.argmax(Q[s][::-1]))
"""
EVALUATION, VALUE, POLICY = "policy-evaluation", "value-iteration", "policy-iteration"


@pytest.mark.parametrize(
    ("method", "source", "function"),
    [
        (EVALUATION, OF_P, "policy_evaluation"),
        (POLICY, OF_P, "policy_iteration"),
        (EVALUATION, OF_ENV, "policy_eval"),
        (VALUE, OF_ENV, "value_iteration"),
        (EVALUATION, CALLABLE, "evaluate"),
        (VALUE, CALLABLE, "solve"),
    ],
)
def test_a_right_planner_passes(tmp_path, method, source, function):
    verdict = check_file(written(tmp_path, source), method, {})
    assert verdict.passed, verdict.message
    assert verdict.understood[0].startswith(f"function {function}(")


@pytest.mark.parametrize(
    ("mistake", "method", "source", "old", "new", "score"),
    [
        ("missing-gamma", EVALUATION, OF_P, "gamma * V", "V", 0),
        ("fixed-setting", EVALUATION, OF_P, "gamma * V", "0.9 * V", 1 / 3),
        ("missing-probabilities", EVALUATION, OF_ENV, "* prob * (", "* (", 1 / 3),
        ("one-sweep", EVALUATION, OF_ENV, "delta < theta", "True", 0),
        ("delta-without-abs", EVALUATION, OF_ENV, "abs(v - V[s])", "v - V[s]", 2 / 3),
        ("delta-without-abs", EVALUATION, OF_P, "np.abs(V - old)", "old - V", 1 / 3),
        ("even-actions", EVALUATION, OF_ENV, "action_prob * prob", "prob / 4", 0),
        (None, VALUE, OF_ENV, "ahead(s), max(ahead(s))", "ahead(s), min(ahead(s))", 1 / 2),
        (None, VALUE, OF_ENV, "return policy, V", "return policy, 0 * V", 1 / 2),
        ("no-bootstrap", VALUE, CALLABLE, "GAMMA = 0.7", "GAMMA = 0", 0),
        (None, POLICY, OF_P, "(better == policy).all()", "True", 0),
        (None, POLICY, OF_P, "return V, policy", "return", 0),
    ],
)
def test_a_wrong_planner_earns_part(tmp_path, mistake, method, source, old, new, score):
    verdict = check_file(written(tmp_path, source, old, new), method, {})
    assert not verdict.passed
    assert verdict.mistake == mistake
    assert verdict.score == pytest.approx(score, abs=1e-3)


def test_only_gamma_can_be_set(tmp_path):
    path = written(tmp_path, OF_P, "gamma * V", "0.5 * V")
    assert check_file(path, POLICY, {"gamma": "0.5"}).passed
    with pytest.raises(InputError, match="takes gamma, but not alpha"):
        check_file(path, POLICY, {"alpha": "0.5"})
