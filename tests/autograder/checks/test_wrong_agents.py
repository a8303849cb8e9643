import os

import pytest

from snaketd.autograder.checks.mistakes import MISTAKES
from tests.autograder.checks.examining import finding_on, verdict_on
from tests.autograder.checks.students import AGENTS, EXPECTED, edited
from tests.autograder.checks.test_right_agents import OWN, ZEROS, hard_coded

START = "self.episodes += over"
# Each edit is made to every method's agent that has its text. None: no known mistake is this one.
MATRIX = [
    ("no-update", "truncated=False):\n", "truncated=False):\n        return\n"),
    ("negated-reward", "truncated=False):\n", "truncated=False):\n        r = -r\n"),
    (
        "missing-reward",
        "truncated=False):\n",
        "truncated=False):\n        r = 0\n",
        ZEROS,
        f"{ZEROS} + 2",
    ),
    (None, "truncated=False):\n", "truncated=False):\n        r = max(-1, min(1, r))\n"),
    (None, "truncated=False):\n", "truncated=False):\n        r = r + 0.01\n"),
    (None, "truncated=False):\n", "truncated=False):\n        r = r * (1 + terminated)\n"),
    (None, "truncated=False):\n", "truncated=False):\n        r = float('nan') if s == 2 else r\n"),
    ("missing-gamma", "r + self.gamma * later", "r + later", "self.count[s, a] += 1", "pass"),
    ("missing-gamma", "+ self.gamma * G", "+ G"),
    ("no-bootstrap", "+ self.gamma * G", ""),
    (
        "no-bootstrap",
        " + self.gamma * later - Q[s, a])\n",
        " - Q[s, a])\n",
        "Q[s, a] += self.alpha",
        "Q[s, a] += self.alpha",
    ),
    ("missing-alpha", "+= self.alpha * ", "+= "),
    ("fixed-setting", "+= self.alpha * ", "+= 0.5 * "),
    ("fixed-setting", "= alpha, gamma,", "= alpha, 0.99,"),
    ("wrong-setting", "+= self.alpha * ", "+= (1 - self.alpha) * "),
    (
        "integer-table",
        ZEROS,
        f"{ZEROS}.astype(int)",
        "Q[s, a] += self.alpha",
        "Q[s, a] += self.alpha",
    ),
    ("old-value-not-subtracted", " - Q[s, a])", ")"),
    ("error-reversed", "+= self.alpha * ", "-= self.alpha * "),
    ("value-overwritten", "Q[s, a] += self.alpha", "Q[s, a] = self.alpha"),
    ("reward-discounted", "r + self.gamma * later", "self.gamma * (r + later)"),
    ("bootstrap-past-end", "0 if terminated else ", "", ZEROS, f"{ZEROS} + 2"),
    (
        "end-flag-flipped",
        "0 if terminated else Q[s2].max()\n        self.count",
        "0 if not terminated else Q[s2].max()\n        self.count",
        ZEROS,
        f"{ZEROS} + 2",
    ),
    (
        "last-step-skipped",
        "        self.count[s, a] += 1\n        Q[s, a] +=",
        "        if not terminated: Q[s, a] +=",
    ),
    ("truncated-as-terminated", "0 if terminated else", "0 if over else"),
    ("max-for-next-action", "else Q[s2, next_action]", "else Q[s2].max()"),
    (
        "same-action",
        "else Q[s2, next_action]",
        "else Q[s2, a]",
        "Q += self.alpha",
        "Q += self.alpha",
    ),
    (
        "same-state",
        "truncated=False):\n",
        "truncated=False):\n        s2 = s\n",
        "later =",
        "later =",
    ),
    ("argmax-for-max", "else Q[s2].max()", "else Q[s2].argmax()"),
    ("min-for-max", "else Q[s2].max()", "else Q[s2].min()"),
    ("mean-for-max", "else Q[s2].max()", "else Q[s2].mean()"),
    ("next-action-for-max", "else Q[s2].max()", "else Q[s2, next_action]"),
    (None, "else Q[s2].max()", "else Q.max()"),
    (None, "else Q[s2].max()", "else max(0, Q[s2].max())", ZEROS, f"{ZEROS} - 20"),
    (None, "else Q[s2].max()", "else Q[s2, :3].max()"),
    (None, "later - Q[s, a])", "later - Q[s].max())"),
    (None, "self.gamma * later - Q[s, a])", "self.gamma * (later - Q[s, a]))"),
    # Two mistakes at once, of which either alone explains the first wrong step.
    (None, "r + self.gamma * later", "-r + later"),
    (None, "+= self.alpha * ", "+= ", "0 if terminated else", "0 if over else"),
    ("max-for-expectation", "self.epsilon * Q[s2].mean() + (1 - self.epsilon) * ", ""),
    (
        "plain-mean",
        "self.epsilon * Q[s2].mean() + (1 - self.epsilon) * Q[s2].max()",
        "Q[s2].mean()",
    ),
    ("chances-short-of-one", "Q[s2].mean()", "(Q[s2].sum() - Q[s2].max()) / 4"),
    ("same-table-picks-and-values", "other[s2, Q[s2].argmax()]", "Q[s2].max()"),
    ("same-table-picks-and-values", "other[s2, Q[s2].argmax()]", "other[s2].max()"),
    ("tables-swapped", "other[s2, Q[s2].argmax()]", "Q[s2, other[s2].argmax()]"),
    ("both-tables-learn", "self.Q1.copy()", "self.Q1"),
    ("traces-not-cleared", " * (not over)", "", "keep = True", "keep = True"),
    ("traces-kept-when-cut", "(not over)", "(not terminated)"),
    ("missing-gamma", "self.lam * self.gamma", "self.lam"),
    ("missing-lambda", "self.lam * self.gamma", "self.gamma"),
    (
        "no-traces",
        "Q += self.alpha * delta * self.z",
        "Q[s, a] += self.alpha * delta",
        "n_actions",
        "n_actions",
    ),
    ("traces-not-cut", "terminated or Q[s2, next_action] == Q[s2].max()", "True"),
    ("cut-by-wrong-action", "Q[s2, next_action] == Q[s2].max()", "Q[s, a] == Q[s].max()"),
    (
        "tail-not-updated",
        " or (over and self.steps)",
        "",
        "(G - Q[s, a])\n",
        "(G - Q[s, a])\n        self.steps *= not over\n",
    ),
    (
        "short-episodes-dropped",
        "        while len",
        "        self.steps *= not over or len(self.steps) >= self.n\n        while len",
    ),
    ("n-off-by-one", ">= self.n", "> self.n"),
    ("one-step-only", ">= self.n", ">= 1"),
    ("last-visit", "steps[:t]", "steps[t + 1 :]"),
    ("visits-by-state", "(s, a) not in [step[:2]", "s not in [step[0]", "n_actions", "n_actions"),
    ("returns-summed-forward", "reversed(range(len(steps)))", "range(len(steps))"),
    (
        "cut-episode-dropped",
        "        if over:\n            G, steps",
        "        self.steps *= not truncated\n        if terminated:\n            G, steps",
    ),
    ("ratio-starts-early", "0, 1, self.steps, []", "0, 1, self.steps * bool(share(s, a)), []"),
    ("no-importance-sampling", "W *= share(s, a) / b", "pass"),
]
# Dyna-Q knows fewer mistakes by name. Its exercise has no cuts, and no next action matters.
DYNA_NAMES = {
    "missing-alpha",
    "no-update",
    "missing-gamma",
    "no-bootstrap",
    "negated-reward",
    "bootstrap-past-end",
    "argmax-for-max",
}


@pytest.mark.parametrize("row", MATRIX, ids=lambda row: str(row[0]))
def test_a_wrong_agent_fails_under_its_own_name_or_none(row):
    name, *edits = row
    methods = [each for each, source in AGENTS.items() if all(old in source for old in edits[::2])]
    assert methods
    if not os.environ.get("WHOLE_MATRIX"):  # each row takes its turn at the methods
        methods = methods[MATRIX.index(row) % len(methods) :: 7]
    found = {}
    for method in methods:
        if method == "mc-exploring-starts" or (method, name) == (
            "dyna-q",
            "truncated-as-terminated",
        ):
            continue
        finding = finding_on(edited(AGENTS[method], *edits), method)
        expected = None if method == "dyna-q" and name not in DYNA_NAMES else name
        if not finding.complaint or finding.mistake != expected:
            found[method] = finding.mistake if finding.complaint else "passed"
    assert not found


def test_every_known_mistake_has_a_wrong_agent():
    elsewhere = {"wrong-traces", "wrong-visits", "ties-not-shared"}
    assert {each.name for each in MISTAKES} <= {row[0] for row in MATRIX} | elsewhere


def test_a_choice_that_a_flag_fixes_must_be_kept():
    assert finding_on(AGENTS["mc"], "mc", visits="every").mistake == "wrong-visits"
    assert (
        finding_on(AGENTS["td-lambda"], "td-lambda", traces="replacing").mistake == "wrong-traces"
    )
    assert finding_on(AGENTS["sarsa"], "sarsa", alpha="1/n").complaint


def test_ties_that_each_get_the_whole_greedy_share_are_found_from_a_table_of_zeros():
    source = edited(EXPECTED, " / greedy.sum()", "")
    assert finding_on(source, "expected-sarsa").mistake == "ties-not-shared"


@pytest.mark.parametrize(
    "table", [f"{ZEROS} + 1e7", f"{ZEROS}.astype('f') + 1e7", f"{ZEROS} - 1e15"]
)
def test_a_huge_start_hides_no_negated_reward(table):
    source = edited(AGENTS["q-learning"], ZEROS, table, "(r +", "(-r +")
    assert finding_on(source, "q-learning").mistake == "negated-reward"


@pytest.mark.parametrize(
    ("method", "own"),
    [
        ("q-learning", "0, 0.9, 0.5, 3, 0.1"),
        ("q-learning", "0.1, 0, 0.5, 3, 0.1"),
        ("q-learning", "1e-12, 0.9, 0.5, 3, 0.1"),
        ("sarsa-lambda", "0.1, 0.9, 0, 3, 0.1"),
        ("n-step-sarsa", "0.1, 0.9, 0.5, 1, 0.1"),
        ("expected-sarsa", "0.1, 0.9, 0.5, 3, 0"),
        ("dyna-q", "0.1, 0.9, 0.5, 0, 0.1"),
    ],
)
def test_own_settings_cannot_empty_the_check(method, own):
    assert finding_on(edited(AGENTS[method], *OWN, f"= {own}"), method).mistake == "empty-setting"


@pytest.mark.parametrize(
    ("method", "old", "new", "name"),
    [
        ("q-learning", "0.15 *", "0 *", "no-update"),
        ("q-learning", "0.15 *", "", "missing-alpha"),
        ("q-learning", "0.97 *", "0 *", "no-bootstrap"),
        ("q-learning", "Q[s2].max()", "Q[s2].argmax()", "argmax-for-max"),
        ("sarsa-lambda", "0.8 *", "0 *", "no-traces"),
        ("expected-sarsa", "0.1 * Q[s2].mean() + (1 - 0.1) * ", "", "max-for-expectation"),
    ],
)
def test_hidden_settings_cannot_either(method, old, new, name):
    assert finding_on(edited(hard_coded(AGENTS[method]), old, new), method).mistake == name


def test_hidden_settings_make_no_method_pass_as_another():
    for written in ("sarsa", "mc"):
        for asked in ("q-learning", "expected-sarsa", "sarsa-lambda", "n-step-sarsa"):
            assert finding_on(hard_coded(AGENTS[written]), asked).complaint, (written, asked)


COIN = "np.random.rand() < self.epsilon"
GREEDY = "return int(self.values(state).argmax())"
DRAWN = "pairs[np.random.randint(len(pairs))]"
PICKS = (" next_action=None,", "", "Q[s2, next_action]", "Q[s2, self.sample_action(s2)]")
WHOLE = [
    ("no-next-action", "sarsa", *PICKS),
    (None, "sarsa", *PICKS, "(r + ", "(2 * r + "),
    ("end-flag-flipped", "q-learning", "0 if terminated", "0 if not terminated"),
    ("missing-reward", "q-learning", "(r + ", "("),
    (None, "sarsa", COIN, "np.random.randn() < self.epsilon"),
    ("epsilon-flipped", "sarsa", COIN, "np.random.rand() > self.epsilon"),
    (
        "epsilon-flipped",
        "sarsa",
        COIN,
        "np.random.rand() > self.epsilon",
        *OWN,
        "= 0.1, 0.9, 0, 1, 0.2",
    ),
    ("always-random", "sarsa", COIN, "True"),
    ("never-explores", "sarsa", COIN, "False", START, "self.epsilon *= 0.5"),
    ("argmin", "sarsa", GREEDY, GREEDY.replace("argmax", "argmin")),
    ("action-never-explored", "sarsa", "randint(4)", "randint(3)"),
    ("fixed-setting", "sarsa", "lam, n, epsilon\n", "lam, n, 0\n"),
    (None, "sarsa", GREEDY, "return int(self.values(0).argmax())"),
    (None, "sarsa", GREEDY, "return int(np.abs(self.values(state)).argmax())"),
    ("not-greedy", "sarsa", "np.argmax(self", "np.argmin(self"),
    ("not-greedy", "sarsa", "int(np.argmax(self.values(state)))", "self.sample_action(state)"),
    ("one-table-learns", "double-q", "np.random.rand() < 0.5", "True"),
    ("unfair-coin", "double-q", "np.random.rand() < 0.5", "np.random.rand() < 0.1"),
    ("no-planning", "dyna-q", "range(self.n)", "range(0)"),
    ("wrong-planning-count", "dyna-q", "range(self.n)", "range(self.n - 1)"),
    ("pairs-not-replayed", "dyna-q", DRAWN, "(s, a)"),
    (
        "stale-model",
        "dyna-q",
        "self.model[s, a] = r, s2, terminated",
        "self.model.setdefault((s, a), (r, s2, terminated))",
    ),
    ("wrong-model", "dyna-q", "(p, self.model[p])", "(p, (r, *self.model[p][1:]))"),
    ("wrong-model", "dyna-q", "(p, self.model[p])", "(p, (r, s2, terminated))"),
    (None, "dyna-q", "self.model[s, a] = r, s2,", "self.model[s, a] = r, s,"),
]


@pytest.mark.parametrize("row", WHOLE, ids=lambda row: str(row[0]))
def test_wrong_choices_fail(row):
    name, method, *edits = row
    verdict = verdict_on(edited(AGENTS[method], *edits), method)
    assert (verdict.passed, verdict.mistake) == (False, name), verdict.message
    assert 0 < verdict.score < 1


def test_a_flip_is_found_when_the_flag_says_a_half():
    source = edited(AGENTS["sarsa"], COIN, "np.random.rand() > self.epsilon")
    assert verdict_on(source, "sarsa", epsilon="0.5").mistake == "epsilon-flipped"


@pytest.mark.parametrize("method", ["q-learning", "mc", "double-q", "dyna-q", "td0"])
def test_an_agent_that_never_learns_earns_only_what_it_does_for_acting(method):
    source = edited(AGENTS[method], "truncated=False):\n", "truncated=False):\n        return\n")
    assert verdict_on(source, method).score == (0 if method == "td0" else 0.3)
