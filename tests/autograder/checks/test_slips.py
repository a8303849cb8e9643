"""Work that is half done, or set out in an unusual way, gets its marks or a clear message."""

import linecache
import textwrap

import pytest

import snaketd
from snaketd.autograder.checks.checker import check_file
from snaketd.autograder.checks.starters import build_starter_file
from snaketd.errors import InputError
from tests.autograder.adapters import course_functions as course
from tests.autograder.adapters.course_functions import written
from tests.autograder.checks.test_planners import OF_P
from tests.autograder.checks.test_starters import EXPLORE, SOLUTIONS
from tests.autograder.gradebook.test_grade import RIGHT

TWO_CLASSES = """
class Learner:
    def __init__(self, learning_rate, gamma, state_size, action_size):
        self.learning_rate, self.gamma = learning_rate, gamma
        self.qtable = np.zeros((state_size, action_size))

    def update(self, state, action, reward, new_state):
        old = self.qtable[state, action]
        return old + self.learning_rate * (reward + self.gamma * self.qtable[new_state].max() - old)

class Chooser:
    def choose_action(self, action_space, state, qtable):
        return action_space.sample() if random.random() < 0.1 else qtable[state].argmax()
"""


@pytest.fixture
def check(tmp_path):
    return lambda method, *source: check_file(written(tmp_path, *source), method, {})


@pytest.mark.parametrize("method", ["sarsa", "double-q", "dyna-q", "mc", "q-lambda"])
@pytest.mark.parametrize(("done", "score"), [("update", 0.8), ("sample_action", 0.3)])
def test_half_a_starter_earns_its_half(check, method, done, score):
    code = textwrap.indent(SOLUTIONS[method] if done == "update" else EXPLORE, " " * 8)
    gap = f'raise NotImplementedError("{done} is left for you to write")'
    verdict = check(method, build_starter_file(method, "work.py"), gap, code)
    assert verdict.score == score
    assert verdict.message.count("left for you to write") == 1


@pytest.mark.parametrize("ending", ["sys.exit()", "sys.exit(main())", "sys.exit(1)\n1 / 0"])
def test_an_exit_only_ends_the_file(check, ending):
    assert check("q-learning", f"import sys\n{RIGHT}\ndef main(): return 0\n{ending}").passed


def test_an_exit_that_comes_too_soon_is_named(check):
    verdict = check("q-learning", f"import sys\nsys.exit()\n{RIGHT}")
    assert verdict.score == 0
    assert "line 5: it calls exit()" in verdict.message
    assert "before Agent is defined" in verdict.message


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [("Q[s2, a2]", "Q[s2, 9]", "sarsa's cell, line 19"), ("Q[s])", "Q[s, 9])", "choose's cell")],
)
def test_a_kernels_files_are_not_shown(monkeypatch, old, new, place):
    file, cell = "/tmp/ipykernel_12/345.py", {"__name__": "__main__"}
    source = course.IMPORTS + course.NEW_GYM.replace(old, new)
    monkeypatch.setitem(linecache.cache, file, (0, None, source.splitlines(True), file))
    exec(compile(source, file, "exec"), cell)
    with pytest.raises(InputError) as caught:
        snaketd.train("cliff", cell["sarsa"], episodes=2)
    assert str(caught.value).startswith(place) and "ipykernel" not in str(caught.value)


def test_a_function_that_explores_far_too_seldom_fails(check):
    verdict = check("sarsa", course.NEW_GYM, "< epsilon", "< epsilon / 10")
    assert verdict.score == 0.8 and "too seldom" in verdict.advice


def test_a_function_may_seed_its_own_draws(check):
    assert check("sarsa", course.NEW_GYM, "rewards = []", "rewards = []; random.seed(0)").passed


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("s, a = s2, a2", "s, a = s2, choose(Q, s2, epsilon, env)"),
        (" * (not terminated)", ""),
        ("alpha=0.1, gamma=0.99, ", ""),
    ],
)
def test_a_function_of_another_method_earns_only_its_exploring(check, old, new):
    source = "alpha, gamma = 0.1, 0.99" + course.NEW_GYM
    assert check("q-learning", source, old, new).score == 0.2


def test_a_max_over_too_few_actions_is_not_called_sarsa(check):
    assert check("q-learning", course.NEW_GYM, "Q[s2, a2]", "Q[s2, :-1].max()").score > 0.3


@pytest.mark.parametrize("name", ["prev_V", "V_init", "v0", "initial_values"])
def test_a_planner_may_take_starting_values(check, name):
    old = "policy, gamma=0.9, tol=1e-3):\n    V = np.zeros(nS)"
    new = f"policy, {name}, gamma=0.9, tol=1e-3):\n    V = {name}.copy()"
    assert check("policy-evaluation", OF_P, old, new).passed


def test_an_agent_in_two_classes_is_told_what_to_change(check):
    message = check("q-learning", TWO_CLASSES).message
    assert "Chooser.choose_action" in message and "must store it" in message
