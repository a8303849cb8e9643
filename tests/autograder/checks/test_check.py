import subprocess
import sys
from pathlib import Path

import pytest

from snaketd.autograder.checks.verdict_text import report
from snaketd.files import read_asset
from tests.autograder.checks.examining import verdict_on
from tests.autograder.checks.students import AGENTS, SARSA, TUTORIAL, edited


def check(command, source, method, status):
    Path("agent.py").write_text(source, encoding="utf-8")
    return command.run_json(f"check agent.py --method {method}", status)


def test_the_first_difference_comes_with_its_calculation(cli):
    verdict = check(cli, SARSA.replace("self.alpha * (", "("), "sarsa", 1)
    assert verdict["message"] == "After update 1, Q(0,0) is 1; it should be 0.4."
    assert verdict["calculation"][-1] == "Q(0,0) = 0 + 0.4 × 1 = 0.4"
    assert "Likely mistake: α is missing" in cli.run_text("check agent.py --method sarsa", 1)


def test_an_exception_shows_its_line(cli):
    source = SARSA.replace("greedy = row", "greedy = rows")
    assert "agent.py, line 14: NameError" in check(cli, source, "sarsa", 1)["message"]
    assert "agent.py, line 14: NameError" in cli.run_error("train cliff --agent agent.py")


def test_an_own_agent_trains_and_compares_and_its_prints_stay_out_of_the_json(cli):
    Path("agent.py").write_text(read_asset("starter_agent.py"), encoding="utf-8")
    assert cli.run_json("train cliff --agent agent.py --episodes 500")["greedy_value"] == -13
    Path("noisy.py").write_text(TUTORIAL)
    results = cli.run_json("compare walk5 --agent noisy.py --agent agent.py --runs 2 --episodes 5")[
        "results"
    ]
    assert [each["method"] for each in results] == ["QLearning", "Agent"]


def test_an_own_agent_is_valued_by_its_own_predictions(cli):
    Path("agent.py").write_text(
        read_asset("starter_agent.py").replace("argmax", "argmin"), encoding="utf-8"
    )
    assert cli.run_json("train cliff --agent agent.py --episodes 300")["finish_probability"] == 0
    assert (
        cli.run_json("compare cliff --agent agent.py --runs 1 --episodes 300")["results"][0][
            "looping_share"
        ]
        == 1
    )


def test_a_report_fits_80_columns_and_says_what_was_understood():
    source = edited(AGENTS["n-step-sarsa"], ">= self.n", "> self.n", "rand() <", "rand() >")
    lines = report(verdict_on(source, "n-step-sarsa"))
    assert max(map(len, lines)) <= 80
    text = " ".join(" ".join(lines).split())
    for words in ("one reward too many", "exploring 0 of 20", "wrong way round", "Understood:"):
        assert words in text


def test_an_error_costs_only_its_own_part():
    source = edited(AGENTS["sarsa"], "int(np.argmax(self.values(state)))", "1 / 0")
    verdict = verdict_on(source, "sarsa")
    assert (verdict.passed, verdict.score, verdict.mistake) == (False, 0.9, "error")


@pytest.mark.parametrize("flags", ["sarsa --alpha 0", "sarsa --alpha 1:0:9", "td0 --batch"])
def test_settings_that_leave_nothing_to_check_are_refused(cli, flags):
    Path("agent.py").write_text(SARSA, encoding="utf-8")
    assert "check" in cli.run_error(f"check agent.py --method {flags}")


def test_a_check_needs_neither_numba_nor_scipy():
    Path("agent.py").write_text(SARSA, encoding="utf-8")
    program = (
        "import sys, pathlib; from snaketd.autograder.checks.checker import check_file;"
        "assert check_file(pathlib.Path('agent.py'), 'sarsa', {}).passed;"
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
