import sys

import pytest

from snaketd.autograder.checks.checker import check_file
from snaketd.autograder.introspection.function_finding import find_learner
from snaketd.autograder.introspection.names import read_names
from snaketd.autograder.loader.submission import load_submission
from snaketd.errors import InputError
from tests.autograder.adapters.course_agents import COURSES
from tests.autograder.adapters.running import engine_for, notebook, trained, written

AGENT = (COURSES / "obs_n_q_learning.py").read_text(encoding="utf-8")
BROKEN = AGENT.replace("self.lr * (", "self.rate * (")
RUN = """
import gym, time, matplotlib.pyplot as plt
from tqdm.auto import tqdm
from lib.plotting import plot_stats
env = gym.make("CliffWalking-v0")
def train(agent):
    while True:
        env.step(0)
returns = train(QLearningAgent(48, 4))
best = max(returns)
plt.plot(returns)
plot_stats(best)
plt.show()
for number in tqdm(range(3)):
    counted = number
"""


def failure(path):
    with pytest.raises(InputError) as caught:
        trained(engine_for(path), 1)
    return str(caught.value)


@pytest.mark.parametrize("gymnasium", [True, False])
def test_a_script_is_loaded_without_its_run(gymnasium, monkeypatch):
    if not gymnasium:
        monkeypatch.setitem(sys.modules, "gymnasium", None)
    submission = load_submission(written(AGENT + RUN))
    assert submission.agent_class.__name__ == "QLearningAgent"
    assert "best" not in submission.namespace and submission.namespace["counted"] == 2
    assert any("left out its own run" in note for note in submission.notes)


def test_a_training_loop_from_a_file_beside_it_is_left_out():
    written("import gym, seaborn\ndef interact(env):\n    env.step(1 / 0)", "course_monitor.py")
    text = AGENT + "from course_monitor import interact\nscore = interact(None)"
    assert len(load_submission(written(text)).left_out) == 1


def test_a_missing_module_is_an_error_where_it_is_used():
    text = "import torchy\n" + AGENT.replace("np.zeros", "torchy.zeros")
    assert "agent.py, line 8: ImportError: No module named 'torchy'" in failure(written(text))


def test_definitions_survive_without_any_gym(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    either = "try:\n    import gymnasium as gym\nexcept ImportError:\n    import gym\n"
    uses = "from lib import *\nclass Maze(gym.Env): ...\nclass Cliff(LibsWorld): ...\n"
    submission = load_submission(written(either + uses + AGENT))
    assert submission.the_agent().__name__ == "QLearningAgent" and "Maze" in submission.namespace


def test_a_script_that_fails_by_itself_is_refused():
    assert "agent.py, line 1: ZeroDivisionError" in failure(written("1 / 0\n" + AGENT))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_line_numbers_survive_any_way_of_saving(encoding, ending):
    path = written("")
    path.write_bytes(("# α\n!pip install gym\n" + BROKEN).replace("\n", ending).encode(encoding))
    assert "agent.py, line 21: AttributeError" in failure(path)


def test_other_encodings_are_refused_by_name():
    path = written("")
    path.write_bytes(AGENT.encode("utf-16"))
    assert "UTF-8" in failure(path)


def test_a_notebook_goes_on_past_magics_and_failures_to_the_last_definition():
    path = notebook(
        "%matplotlib inline\n!pip install gym \\\n  tqdm\nfiles = !ls\nleft = (7\n% 4)\nlen?",
        "%%bash\necho 'not python",
        BROKEN,
        "this is no Python",
        "assert False",
        "%%time\n" + AGENT,
        RUN,
    )
    assert load_submission(path).namespace["left"] == 3
    user = trained(engine_for(path), 1)
    assert user.table().any() and any("cell 5, line 1" in line for line in user.understood)


def test_a_notebooks_error_names_its_cell_and_line():
    assert "agent.ipynb, cell 3, line 19: AttributeError" in failure(notebook("x = 1", BROKEN))


def test_an_older_definition_does_not_stand_in_for_one_that_failed():
    path = notebook(AGENT, AGENT.replace("def predict(self, obs):", "def predict(self, obs)"))
    assert "agent.ipynb, cell 3, line 14: SyntaxError" in failure(path)


@pytest.mark.parametrize("text", ["[]", '{"cells": [3]}', '{"worksheets": []}', "import numpy"])
def test_what_is_no_notebook_is_refused(text):
    assert failure(written(text, "agent.ipynb")).startswith("agent.ipynb: not ")


def test_of_several_classes_the_last_agent_is_taken_and_that_is_said():
    world = "class Maze:\n    def step(self, action): ...\n    def reset(self): ...\n"
    text = AGENT + AGENT.replace("QLearningAgent", "Second") + world
    user = engine_for(text).user
    assert user.binding.name == "Second" and 'class = "QLearningAgent"' in user.understood[-1]
    assert engine_for(text, names='class = "QLearningAgent"').user.binding.name == "QLearningAgent"


def test_naming_a_function_in_a_file_without_any_says_so():
    names = read_names(written('function = "sarsa"', "names.toml"))
    with pytest.raises(InputError, match="unknown function 'sarsa'; there are none"):
        find_learner(load_submission(written(AGENT), names))


def test_a_check_takes_the_class_that_is_named_after_its_method():
    sarsa = (COURSES / "grid_sarsa.py").read_text(encoding="utf-8")
    assert check_file(notebook(AGENT, sarsa), "q-learning", {}).passed
    assert check_file(notebook(sarsa, AGENT), "sarsa", {}).passed
    unfinished = notebook(AGENT, sarsa.replace("a1):", "a1)"))
    assert "SyntaxError" in check_file(unfinished, "sarsa", {}).message
