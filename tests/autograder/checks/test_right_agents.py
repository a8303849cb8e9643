import numpy as np
import pytest

from snaketd.algorithms.registry import METHODS
from snaketd.autograder.checks import exercise
from snaketd.autograder.checks.checker import get_checkable_method
from snaketd.autograder.checks.evidence import Evidence, Moment, Round
from snaketd.autograder.checks.scopes import DOUBLE_Q, DYNA_Q, EVERY
from snaketd.autograder.checks.update_check import judge
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.online_agent import OnlineAgent
from tests.autograder.checks.examining import finding_on, verdict_on
from tests.autograder.checks.students import AGENTS, TUTORIAL, edited

ZEROS = "np.zeros((n_states, n_actions))"
OWN = ("alpha, gamma, lam, n, epsilon):", "):", "= alpha, gamma, lam, n, epsilon")
HIDDEN = (
    *("alpha, gamma, lam, n, epsilon):", "):"),
    *(
        "self.alpha, self.gamma, self.lam, self.n, self.epsilon = alpha, gamma, lam, n, epsilon",
        "pass",
    ),
)
WRITTEN_IN = {
    "self.alpha": "0.15",
    "self.gamma": "0.97",
    "self.lam": "0.8",
    "self.epsilon": "0.1",
    "self.n": "4",
}


def hard_coded(source):
    source = edited(source, *HIDDEN)
    for name, value in WRITTEN_IN.items():
        source = source.replace(name, value)
    return source


def test_every_method_that_can_be_checked_has_an_agent():
    assert set(AGENTS) == {name for name, method in METHODS.items() if EVERY.covers(method)}


@pytest.mark.parametrize("method", AGENTS)
def test_a_right_agent_gets_full_marks(method):
    verdict = verdict_on(AGENTS[method], method)
    assert (verdict.passed, verdict.score) == (True, 1), verdict.message
    assert sum(part.weight for part in verdict.parts) == pytest.approx(1)
    assert verdict.updates > 100


def test_a_course_agent_passes():
    assert verdict_on(TUTORIAL, "q-learning").passed


CONTROL = [name for name in AGENTS if "sample_action" in AGENTS[name]]
STYLES = {
    "float32": lambda source: edited(source, ZEROS, f"{ZEROS}.astype('f')"),
    "random start": lambda source: edited(source, ZEROS, "np.random.randn(n_states, n_actions)"),
    "float32 from 1e7": lambda source: edited(source, ZEROS, f"{ZEROS}.astype('f') + 1e7"),
    "own settings": lambda source: edited(source, *OWN, "= 0.05, 1, 0.5, 2, 0.2"),
    "hidden settings": hard_coded,
    "hidden, float32": lambda source: hard_coded(edited(source, ZEROS, f"{ZEROS}.astype('f') + 3")),
}


@pytest.mark.parametrize("style", STYLES)
def test_every_method_passes_in_this_style(style):
    for method in set(CONTROL) - {"mc-exploring-starts", "sarsa", "q-learning"}:
        assert not finding_on(STYLES[style](AGENTS[method]), method).complaint, method


FALLS = "self.episodes += over"
OWN_FALLING = (*OWN, "= 0.5, 0.9, 0.5, 2, 1.0")
LEARNS = "- Q[s, a])\n"
WAYS = {
    "random at first": ("sarsa", "< self.epsilon", "< self.epsilon or self.episodes < 500"),
    "ignores the flag": ("sarsa", "0 if terminated else ", ""),
    "takes no flag": (
        "q-learning",
        "0 if terminated else ",
        "",
        ", terminated, next_action=None, truncated=False",
        "",
        "terminated or truncated",
        "0",
    ),
    "zeroes the end": (
        "q-learning",
        ZEROS,
        f"{ZEROS} + 5",
        "later = 0 if terminated else ",
        "Q[s2] *= not terminated; later = ",
    ),
    "alpha 1/n": (
        "sarsa",
        "alpha, gamma, lam, n, epsilon):",
        "gamma, lam, n, epsilon):",
        "= alpha,",
        "= None,",
        "self.alpha * (",
        "1 / self.count[s, a] * (",
    ),
    "alpha / sqrt n": ("q-learning", "self.alpha * (", "self.alpha / self.count[s, a] ** 0.5 * ("),
    "alpha falls": ("sarsa-lambda", FALLS, "self.alpha *= 0.99"),
    "epsilon falls first": ("expected-sarsa", FALLS, "self.epsilon *= 0.99"),
    "epsilon falls last": (
        "expected-sarsa",
        LEARNS,
        LEARNS + "        self.epsilon *= 0.9 if over else 1\n",
    ),
    "epsilon falls as it acts": (
        "expected-sarsa",
        *OWN_FALLING,
        "        if np.random.rand() <",
        "        self.epsilon *= 0.995\n        if np.random.rand() <",
    ),
    "epsilon falls unseen": (
        "expected-sarsa",
        *HIDDEN,
        "self.epsilon",
        "(1 / self.episodes)",
        "self.alpha",
        "0.2",
        "self.gamma",
        "0.95",
    ),
    "epsilon only seems steady": (
        "expected-sarsa",
        "< self.epsilon",
        "< self.epsilon / self.episodes",
        "self.epsilon * Q",
        "self.epsilon / self.episodes * Q",
        "1 - self.epsilon",
        "1 - self.epsilon / self.episodes",
    ),
    "expects among the others": (
        "expected-sarsa",
        "Q[s2].mean()",
        "(Q[s2].sum() - Q[s2].max()) / 3",
    ),
    "replacing": ("sarsa-lambda", "self.z[s, a] += 1", "self.z[s, a] = 1"),
    "replacing, clearing the state": (
        "sarsa-lambda",
        "self.z[s, a] += 1",
        "self.z[s] = 0; self.z[s, a] = 1",
    ),
    "ties cut": ("q-lambda", "Q[s2, next_action] == Q[s2].max()", "next_action == Q[s2].argmax()"),
    "every visit, constant alpha": (
        "mc",
        "if (s, a) not in [step[:2] for step in steps[:t]]",
        "if True",
        "/ self.count[s, a]",
        "* self.alpha",
    ),
    "uniform behaviour": (
        "mc-off-policy",
        "self.epsilon / 4 + (1 - self.epsilon) * share(s, a)",
        "0.25",
        "< self.epsilon",
        "< 1",
    ),
    "greedy from exploring starts": ("mc-exploring-starts", "< self.epsilon", "< 0"),
    "double, ties at random": (
        "double-q",
        "Q[s2].argmax()]",
        "np.random.choice(np.flatnonzero(Q[s2] == Q[s2].max()))]",
    ),
    "dyna, every outcome": (
        "dyna-q",
        "self.model[s, a] = r, s2, terminated",
        "self.model.setdefault((s, a), []).append((r, s2, terminated))",
        "self.model[p])",
        "self.model[p][np.random.randint(len(self.model[p]))])",
    ),
    "dyna, without replacement": (
        "dyna-q",
        "np.random.randint(len(pairs))] for _ in range(self.n)]",
        "i] for i in np.random.permutation(len(pairs))[:self.n]]",
    ),
    "dyna, much planning": ("dyna-q", *OWN, "= 0.5, 0.95, 0.5, 50, 0.1"),
    "explores among the others": (
        "sarsa",
        "np.random.randint(4)",
        "(self.predict_action(state) + np.random.randint(1, 4)) % 4",
    ),
    "epsilon is greed": (
        "sarsa",
        *OWN,
        "= 0.1, 0.9, 0.5, 2, 0.9",
        "rand() < self",
        "rand() > self",
    ),
    "epsilon of a half": ("sarsa", *OWN, "= 0.1, 0.9, 0.5, 2, 0.5"),
    "epsilon over calls": (
        "sarsa",
        "        if np.random.rand() < self.epsilon:",
        "        self.t = getattr(self, 't', 0) + 1\n        if np.random.rand() < self.epsilon "
        "/ self.t:",
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_another_right_way_passes(way):
    method, *edits = WAYS[way]
    verdict = verdict_on(edited(AGENTS[method], *edits), method)
    assert verdict.passed, verdict.message


def test_hidden_settings_are_reported():
    settings = verdict_on(hard_coded(AGENTS["sarsa-lambda"]), "sarsa-lambda").settings
    found = [settings[name] for name in ("alpha", "gamma", "lambda")]
    assert found == ["0.15 (inferred)", "0.97 (inferred)", "0.8 (inferred)"]


VARIANTS = [
    *((name, {}) for name in AGENTS if METHODS[name] not in (DOUBLE_Q, DYNA_Q)),
    ("sarsa-lambda", {"view": "forward"}),
    ("sarsa-lambda", {"traces": "accumulating", "alpha": "2/n"}),
    ("mc-off-policy", {"sampling": "ordinary", "visits": "first"}),
    ("expected-sarsa", {"temperature": 2}),
]


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_the_check_and_training_have_the_same_rules(name, options):
    method = get_checkable_method(name, options)
    given = {
        key: value
        for key, value in exercise.SETTINGS.items()
        if key != "epsilon" or "temperature" not in options
    }
    given = filter_supported_options(name, given | options)
    agent = OnlineAgent(exercise.STAGE, create_settings(exercise.STAGE, name, given))
    agent.Q_table[:] = np.random.default_rng(0).normal(size=agent.Q_table.shape)
    start, rounds = agent.Q_table.tolist(), []
    for steps in exercise.episodes(with_cuts=True):
        for step in steps:
            agent.update(*step[:4], step.terminated, step.next_action, step.truncated)
        rounds.append(Round([*map(Moment, steps)], agent.Q_table.tolist()))
    numbers = {key: value for key, value in given.items() if not isinstance(value, str)}
    assert not judge(method, Evidence(start, rounds, numbers), options).finding.complaint
