"""Tests that loading, probing or checking a user's code leaves their files unchanged."""

import shelve
from pathlib import Path

import numpy as np
import pytest

from snaketd.autograder.adapters.agent_file import load_agent_method
from tests.autograder.gradebook.test_grade import RIGHT

IMPORTS_SOURCE = """
import os, pathlib, shelve, shutil, sqlite3, subprocess
import numpy as np
HERE = pathlib.Path(__file__).resolve().parent
"""
DESTRUCTIVE_STATEMENTS = """
np.save("q.npy", np.zeros(3))
np.savetxt(HERE / "returns.txt", [])
np.zeros(2).tofile(str(HERE / "returns.txt"))
open("returns.txt", "w").close()
(HERE / "returns.txt").write_text("")
log = open(HERE / "returns.txt", "a")
log.write("more"); log.flush()
os.close(os.open(HERE / "returns.txt", os.O_WRONLY | os.O_TRUNC))
os.truncate(HERE / "returns.txt", 0)
os.replace(HERE / "q.npy", HERE / "returns.txt")
os.remove(HERE / "q.npy")
shutil.copy(HERE / "q.npy", HERE / "returns.txt")
shutil.rmtree(HERE / "results", ignore_errors=True)
os.system(f"rm -r {HERE}/results")
subprocess.run(["rm", HERE / "q.npy"])
sqlite3.connect(HERE / "empty.db").execute("create table t (x)")
shelve.open(HERE / "shelf")["returns"] = []
open(HERE / "new.txt", "w").close()
"""
LOGGING_FUNCTION_SOURCE = """
import numpy as np
def q_learning(env, episodes, alpha=0.5, gamma=1.0):
    open("log.txt", "a").write("started\\n")
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        state, _ = env.reset()
        done = False
        while not done:
            action = env.action_space.sample()
            next_state, reward, terminated, truncated, _ = env.step(action)
            Q[state, action] += alpha * (reward + gamma * Q[next_state].max() - Q[state, action])
            state, done = next_state, terminated or truncated
    return Q
"""


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command_line",
    [
        "train cliff --agent agent.py --episodes 2",
        "compare cliff --agent agent.py --episodes 2 --runs 3 --jobs 1",
        "check agent.py --method q-learning",
    ],
)
def test_top_level_statements_change_no_file(cli, command_line):
    np.save("q.npy", np.arange(3.0))
    Path("results").mkdir()
    with shelve.open("shelf") as shelf:
        shelf["returns"] = [-13]
    for name, text in {"returns.txt": "-13", "results/run.txt": "kept", "empty.db": ""}.items():
        Path(name).write_text(text)
    Path("agent.py").write_text(IMPORTS_SOURCE + RIGHT + DESTRUCTIVE_STATEMENTS)
    expected = read_files()
    cli.run_text(command_line)
    assert read_files() == expected


def test_loaded_code_reads_real_files_and_its_own_writes(cli):
    Path("rate.txt").write_text("0.25")
    checks = """
assert open("rate.txt").read() == "0.25"
with open("rate.txt", "a") as file:
    file.write("5")
assert open("rate.txt").read() == "0.255"
"""
    Path("agent.py").write_text(checks + RIGHT)
    cli.run_text("compare cliff --agent agent.py --episodes 2 --runs 3 --jobs 1")
    assert Path("rate.txt").read_text() == "0.25"


def test_real_training_writes_files_but_trial_calls_do_not(cli):
    Path("agent.py").write_text(LOGGING_FUNCTION_SOURCE)
    cli.run_text("train walk5 --agent agent.py --episodes 2")
    assert Path("log.txt").read_text() == "started\n"


def test_save_call_after_skipped_training_loop_is_not_executed(cli):
    script = """
import ctypes
def save_natively(name):
    ctypes.CDLL(None).truncate(name, 0)
for episode in range(3):
    env.step(0)
save_natively(b"returns.txt")
"""
    Path("returns.txt").write_text("-13")
    Path("agent.py").write_text(RIGHT + script)
    cli.run_text("train cliff --agent agent.py --episodes 2")
    assert Path("returns.txt").read_text() == "-13"


def test_constructor_called_only_to_classify_agent_changes_no_file():
    source = """
import numpy as np
class Agent:
    def __init__(self, n_states, n_actions):
        open("log.txt", "w").close()
        self.brain = np.zeros((n_states, n_actions))
    def sample_action(self, state):
        return 0
    def update(self, state, action, reward, next_state, done):
        self.brain[state, action] = reward
"""
    Path("log.txt").write_text("kept")
    Path("agent.py").write_text(source)
    assert not load_agent_method(Path("agent.py")).is_prediction
    assert Path("log.txt").read_text() == "kept"
