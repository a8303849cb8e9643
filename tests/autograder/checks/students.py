"""Agents as students write them. They share no code with snaketd, so they also check its rules."""

ONE_STEP = """
import numpy as np

class Agent:
    def __init__(self, n_states, n_actions, alpha=0.1, gamma=0.9, epsilon=0.1):
        self.Q_table = np.zeros((n_states, n_actions))
        self.alpha, self.gamma, self.epsilon = alpha, gamma, epsilon
    def sample_action(self, state):
        return np.random.randint(self.Q_table.shape[1]) if np.random.rand() < self.epsilon else self.predict_action(state)
    def predict_action(self, state):
        return self.Q_table[state].argmax()
    def update(self, state, action, reward, next_state, terminated, next_action=None, truncated=False):
        row = self.Q_table[next_state]
        greedy = row == row.max()
        later = 0 if terminated else LATER
        self.Q_table[state, action] += self.alpha * (reward + self.gamma * later - self.Q_table[state, action])
"""
SARSA = ONE_STEP.replace("LATER", "row[next_action or 0]")
Q_LEARNING = ONE_STEP.replace("LATER", "row.max()")
EXPECTED = ONE_STEP.replace(
    "LATER", "row @ (self.epsilon / len(row) + (1 - self.epsilon) * greedy / greedy.sum())"
)

TUTORIAL = """
from collections import defaultdict
import random

class QLearning(object):
    def __init__(self, cfg):
        self.lr, self.gamma, self.n, self.epsilon = cfg.lr, cfg.gamma, cfg.n_actions, cfg.epsilon
        self.Q_table = defaultdict(lambda: [0.0] * cfg.n_actions)
    def sample_action(self, state):
        return random.randrange(self.n) if random.random() < self.epsilon else self.predict_action(state)
    def predict_action(self, state):
        values = self.Q_table[str(state)]
        return values.index(max(values))
    def update(self, s, a, r, s2, done):
        print("learning")
        target = r if done else r + self.gamma * max(self.Q_table[str(s2)])
        self.Q_table[str(s)][a] += self.lr * (target - self.Q_table[str(s)][a])
"""

# The rest share one head and their names, so that one edit spoils any of them in the same way.
HEAD = """
import numpy as np

class Agent:
    def __init__(self, n_states, n_actions, alpha, gamma, lam, n, epsilon):
        self.Q_table = np.zeros((n_states, n_actions))
        self.z, self.count = np.zeros((2, n_states, n_actions))
        self.alpha, self.gamma, self.lam, self.n, self.epsilon = alpha, gamma, lam, n, epsilon
        self.steps, self.model, self.episodes = [], {}, 1
    def values(self, state):
        return self.Q_table[state]
    def predict_action(self, state):
        return int(np.argmax(self.values(state)))
    def sample_action(self, state):
        if np.random.rand() < self.epsilon:
            return np.random.randint(4)
        return int(self.values(state).argmax())
    def update(self, s, a, r, s2, terminated, next_action=None, truncated=False):
        Q, over = self.Q_table, terminated or truncated
        self.episodes += over
"""
_STEP = """\
        later = 0 if terminated else LATER
        self.count[s, a] += 1
        Q[s, a] += self.alpha * (r + self.gamma * later - Q[s, a])
"""
_TRACES = """\
        later = 0 if terminated else Q[s2, next_action]
        keep = True
        delta = (r + self.gamma * later - Q[s, a])
        self.z[s, a] += 1
        Q += self.alpha * delta * self.z
        self.z *= self.lam * self.gamma * keep * (not over)
"""
_N_STEP = """\
        self.steps.append((s, a, r))
        while len(self.steps) >= self.n or (over and self.steps):
            later = 0 if terminated else Q[s2, next_action]
            G = sum(self.gamma**k * step[2] for k, step in enumerate(self.steps))
            G += self.gamma ** len(self.steps) * later
            s, a, _ = self.steps.pop(0)
            Q[s, a] += self.alpha * (G - Q[s, a])
"""
_MONTE_CARLO = """\
        self.steps.append((s, a, r))
        if over:
            G, steps, self.steps = 0, self.steps, []
            for t in reversed(range(len(steps))):
                G, (s, a) = steps[t][2] + self.gamma * G, steps[t][:2]
                if (s, a) not in [step[:2] for step in steps[:t]]:
                    self.count[s, a] += 1
                    Q[s, a] += (G - Q[s, a]) / self.count[s, a]
"""
_OFF_POLICY = """\
        share = lambda s, a: (Q[s, a] == Q[s].max()) / (Q[s] == Q[s].max()).sum()
        self.steps.append((s, a, r, self.epsilon / 4 + (1 - self.epsilon) * share(s, a)))
        if over:
            G, W, steps, self.steps = 0, 1, self.steps, []
            for s, a, reward, b in reversed(steps):
                G = reward + self.gamma * G
                self.count[s, a] += W
                Q[s, a] += W / self.count[s, a] * (G - Q[s, a])
                W *= share(s, a) / b
                if W == 0:
                    break
"""
_DOUBLE = """\
        Q, other = (self.Q1, self.Q2) if np.random.rand() < 0.5 else (self.Q2, self.Q1)
        later = 0 if terminated else other[s2, Q[s2].argmax()]
        Q[s, a] += self.alpha * (r + self.gamma * later - Q[s, a])
"""
_DYNA = """\
        self.model[s, a] = r, s2, terminated
        pairs = list(self.model)
        drawn = [pairs[np.random.randint(len(pairs))] for _ in range(self.n)]
        for (s, a), (r, s2, terminated) in [((s, a), (r, s2, terminated)), *((p, self.model[p]) for p in drawn)]:
            later = 0 if terminated else Q[s2].max()
            Q[s, a] += self.alpha * (r + self.gamma * later - Q[s, a])
"""
_PREDICTOR = """
import numpy as np

class Agent:
    def __init__(self, n_states, alpha, gamma, lam, n):
        self.V = np.zeros(n_states)
        self.z, self.count = np.zeros((2, n_states))
        self.alpha, self.gamma, self.lam, self.n, self.steps = alpha, gamma, lam, n, []
    def update(self, s, r, s2, terminated, truncated=False):
        Q, over, a = self.V, terminated or truncated, 0
"""
_LAMBDA_RETURN = """\
        later = 0 if terminated else Q[s2, next_action]
        self.steps.append((s, r, later))
        if over:
            G, targets = later, []
            for s, reward, later in reversed(self.steps):
                G = reward + self.gamma * ((1 - self.lam) * later + self.lam * G)
                targets.insert(0, (s, G))
            for s, G in targets:
                Q[s, a] += self.alpha * (G - Q[s, a])
            self.steps = []
"""
_MEAN = "self.epsilon * Q[s2].mean() + (1 - self.epsilon) * Q[s2].max()"


def _predictor(body):
    return _PREDICTOR + body.replace("[s, a]", "[s]").replace("s2, next_action", "s2")


AGENTS = {
    "sarsa": HEAD + _STEP.replace("LATER", "Q[s2, next_action]"),
    "q-learning": HEAD + _STEP.replace("LATER", "Q[s2].max()"),
    "expected-sarsa": HEAD + _STEP.replace("LATER", _MEAN),
    "sarsa-lambda": HEAD + _TRACES,
    "q-lambda": HEAD
    + _TRACES.replace("Q[s2, next_action]", "Q[s2].max()").replace(
        "keep = True", "keep = terminated or Q[s2, next_action] == Q[s2].max()"
    ),
    "n-step-sarsa": HEAD + _N_STEP,
    "mc": HEAD + _MONTE_CARLO,
    "mc-exploring-starts": HEAD + _MONTE_CARLO,
    "mc-off-policy": HEAD + _OFF_POLICY,
    "double-q": HEAD.replace(
        "self.Q_table = np.zeros((n_states, n_actions))",
        "self.Q1 = np.zeros((n_states, n_actions))\n        self.Q2 = self.Q1.copy()",
    )
    .replace("self.Q_table[state]", "self.Q1[state] + self.Q2[state]")
    .replace("Q, over = self.Q_table, ", "over = ")
    + _DOUBLE,
    "dyna-q": HEAD + _DYNA,
    "td0": _predictor(_STEP.replace("LATER", "Q[s2]")),
    "td-lambda": _predictor(_TRACES),
    "n-step-td": _predictor(_N_STEP),
    "mc-prediction": _predictor(_MONTE_CARLO),
    "lambda-return": _predictor(_LAMBDA_RETURN),
}


def edited(source, *edits):
    """`edits` are old text and new text, by turns."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    return source
