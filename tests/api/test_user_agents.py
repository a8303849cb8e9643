"""User-defined agents in the Python API, passed as classes and as files."""

import runpy
from pathlib import Path

import pytest

import snaketd
from snaketd.files import read_asset

CORRECT_AGENT_SOURCE = read_asset("starter_agent.py")
NO_UPDATE_AGENT_SOURCE = (
    f"{CORRECT_AGENT_SOURCE}\n    def update(self, state, action, reward, next_state, done): pass\n"
)


def write_and_load_agent_class(file_name, source):
    path = Path(file_name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(source, encoding="utf-8")
    return next(value for value in runpy.run_path(file_name).values() if isinstance(value, type))


def test_check_gives_same_verdict_for_class_and_file(cli):
    correct_class = write_and_load_agent_class("class/ann.py", CORRECT_AGENT_SOURCE)
    incorrect_class = write_and_load_agent_class("class/bob.py", NO_UPDATE_AGENT_SOURCE)
    assert snaketd.check(correct_class, "q-learning").passed
    assert not snaketd.check(correct_class, "expected-sarsa").passed
    verdicts = snaketd.grade("class", "q-learning", jobs=1)
    passed_by_student = {name: verdict.passed for name, verdict in verdicts.items()}
    assert passed_by_student == {"ann": True, "bob": False}
    verdict = snaketd.check(incorrect_class, "q-learning")
    assert (verdict.score, verdict.mistake) == (verdicts["bob"].score, verdicts["bob"].mistake)


def test_train_with_file_and_callback_matches_train_with_class():
    agent_class, interims = write_and_load_agent_class("class/ann.py", CORRECT_AGENT_SOURCE), []
    file_result = snaketd.train("lake", "class/ann.py", 30, timeout=30, callback=interims.append)
    assert file_result.q.tobytes() == snaketd.train("lake", agent_class, 30).q.tobytes()
    assert [interim.episodes for interim in interims] == list(range(1, 31))


@pytest.mark.parametrize("agent", [3, None, "missing.py", print])
def test_check_rejects_non_agent_argument(agent):
    with pytest.raises(snaketd.InputError):
        snaketd.check(agent, "sarsa")


@pytest.mark.parametrize(
    "api_function", [snaketd.check, lambda agent, _: snaketd.train("cliff", agent)]
)
def test_agent_instance_error_asks_for_class(api_function):
    with pytest.raises(snaketd.InputError, match="pass the class Agent, not"):
        api_function(write_and_load_agent_class("ann.py", CORRECT_AGENT_SOURCE)(48, 4), "sarsa")


def test_file_name_may_start_with_a_tilde():
    Path("~agent.py").write_text(CORRECT_AGENT_SOURCE, encoding="utf-8")
    assert snaketd.check("~agent.py", "q-learning").passed
