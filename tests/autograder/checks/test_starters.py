"""Each exercise earns nothing as it is handed out, and passes once done as its comments say."""

import re
import textwrap

import pytest

from snaketd.autograder.checks.checker import CHECKABLE, check_file
from snaketd.autograder.checks.starters import build_starter_file
from snaketd.cli.main import main

EXPLORE = """
if self.random.random() < self.epsilon:
    return int(self.random.integers(self.n_actions))
return self.predict_action(state)
"""
ONE_STEP = """
Q = self.Q_table
later = 0 if terminated else {}
Q[state, action] += self.alpha * (reward + self.gamma * later - Q[state, action])
"""
AT_THE_END = """
self.episode.append(({place}, reward{more}))
if not (terminated or truncated):
    return
steps, self.episode, table, G = self.episode, [], self.{table}, 0
"""
FIRST_VISITS = """
for t, (place, reward) in reversed(list(enumerate(steps))):
    G = reward + self.gamma * G
    if place not in [each[0] for each in steps[:t]]:
        self.counts[place] += 1
        table[place] += (G - table[place]) / self.counts[place]
"""
WEIGHTED = """
W = 1
for place, reward, chance in reversed(steps):
    G = reward + self.gamma * G
    self.weights[place] += W
    table[place] += W / self.weights[place] * (G - table[place])
    best = table[place[0]] == table[place[0]].max()
    W *= best[place[1]] / best.sum() / chance
    if W == 0:
        break
"""
LAMBDA_RETURN = """
targets, G = [], 0 if terminated else table[next_state]
later = G
for place, reward in reversed(steps):
    G = reward + self.gamma * (self.lambda_ * G + (1 - self.lambda_) * later)
    later = table[place]
    targets.append((place, G))
for place, G in reversed(targets):
    table[place] += self.alpha * (G - table[place])
"""
N_STEP = """
table = self.{table}
self.waiting.append(({place}, reward))
while len(self.waiting) >= (1 if terminated or truncated else self.n):
    G = 0 if terminated else table[{then}]
    for _, paid in reversed(self.waiting):
        G = paid + self.gamma * G
    place = self.waiting.pop(0)[0]
    table[place] += self.alpha * (G - table[place])
"""
TRACES = """
table = self.{table}
error = reward + self.gamma * (0 if terminated else {later}) - table[{place}]
goes_on = not (terminated or truncated) and {greedy}
self.traces[{place}] += 1
table += self.alpha * error * self.traces
self.traces *= self.gamma * self.lambda_ * goes_on
"""
DOUBLE = """
one, other = (self.Q1, self.Q2) if self.random.random() < 0.5 else (self.Q2, self.Q1)
later = 0 if terminated else other[next_state, one[next_state].argmax()]
one[state, action] += self.alpha * (reward + self.gamma * later - one[state, action])
"""
DYNA = """
self.model[state, action] = reward, next_state, terminated
known, Q = list(self.model), self.Q_table
drawn = [known[self.random.integers(len(known))] for _ in range(self.planning_steps)]
for pair in [(state, action), *drawn]:
    paid, then, ends = self.model[pair]
    Q[pair] += self.alpha * (paid + self.gamma * (0 if ends else Q[then].max()) - Q[pair])
"""
SWEEPS = """
def worth(s):
    outcomes = (P[s][a] for a in range(n_actions))
    return np.array([sum(p * (r + gamma * V[t]) for p, t, r, _ in each) for each in outcomes])
def settle(value):
    while True:
        old = V.copy()
        V[:] = [value(s) for s in range(n_states)]
        if abs(V - old).max() <= tol:
            return V
"""
IMPROVE = """
while True:
    settle(lambda s: worth(s)[policy[s]])
    old, policy = policy, np.array([worth(s).argmax() for s in range(n_states)])
    if (old == policy).all():
        return V, policy
"""
PAIR = {"table": "Q_table", "place": "(state, action)", "then": "next_state, next_action"}
STATE = {"table": "V", "place": "state", "then": "next_state"}
CHOSEN, BEST = "table[next_state, next_action]", "table[next_state].max()"
MEAN = "self.epsilon * Q[next_state].mean() + (1 - self.epsilon) * Q[next_state].max()"
CHANCE = (
    ", self.epsilon / self.n_actions + (1 - self.epsilon) * (action == self.predict_action(state))"
)
SOLUTIONS = {
    "sarsa": ONE_STEP.format("Q[next_state, next_action]"),
    "q-learning": ONE_STEP.format("Q[next_state].max()"),
    "expected-sarsa": ONE_STEP.format(MEAN),
    "double-q": DOUBLE,
    "dyna-q": DYNA,
    "mc": AT_THE_END.format(**PAIR, more="") + FIRST_VISITS,
    "mc-exploring-starts": AT_THE_END.format(**PAIR, more="") + FIRST_VISITS,
    "mc-off-policy": AT_THE_END.format(**PAIR, more=CHANCE) + WEIGHTED,
    "n-step-sarsa": N_STEP.format(**PAIR),
    "sarsa-lambda": TRACES.format(**PAIR, later=CHOSEN, greedy=True),
    "q-lambda": TRACES.format(**PAIR, later=BEST, greedy=f"{CHOSEN} == {BEST}"),
    "mc-prediction": AT_THE_END.format(**STATE, more="") + FIRST_VISITS,
    "td0": "later = 0 if terminated else self.V[next_state]\n"
    "self.V[state] += self.alpha * (reward + self.gamma * later - self.V[state])",
    "n-step-td": N_STEP.format(**STATE),
    "lambda-return": AT_THE_END.format(**STATE, more="") + LAMBDA_RETURN,
    "td-lambda": TRACES.format(**STATE, later="table[next_state]", greedy=True),
    "policy-evaluation": SWEEPS + "return settle(lambda s: policy[s] @ worth(s))",
    "policy-iteration": SWEEPS + IMPROVE,
    "value-iteration": SWEEPS + "settle(lambda s: worth(s).max())\n"
    "return V, [worth(s).argmax() for s in range(n_states)]",
}


@pytest.mark.parametrize("method", CHECKABLE)
def test_it_fails_until_it_is_filled_in(tmp_path, method):
    path, text = tmp_path / "work.py", build_starter_file(method, "work.py")
    path.write_text(text)
    verdict = check_file(path, method, {})
    assert verdict.score == 0 and "is left for you to write" in verdict.message
    assert max(map(len, text.splitlines())) <= 100

    def filled(gap):
        return textwrap.indent(EXPLORE if gap[2] == "sample_action" else SOLUTIONS[method], gap[1])

    path.write_text(re.sub(r'( +)raise NotImplementedError\("(\w+).*', filled, text))
    verdict = check_file(path, method, {})
    assert verdict.passed, verdict.message


def test_the_command_writes_it_once(tmp_path, capsys):
    path = str(tmp_path / "my work.py")
    assert main(["new", "exercise", "--method", "sarsa", path]) == 0
    assert "snaketd check 'my work.py' --method sarsa" in (tmp_path / "my work.py").read_text()
    for words, message in [
        (["exercise", path, "--method", "sarsa"], "already exists"),
        (["exercise"], "requires --method"),
        (["exercise", "--method", "reinforce"], "has no exercise"),
        (["exercise", "work.ipynb", "--method", "sarsa"], "must end in .py"),
        (["agent", "--method", "sarsa"], "is for an exercise"),
    ]:
        assert main(["new", *words]) == 2 and message in capsys.readouterr().err
