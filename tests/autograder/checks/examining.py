"""Checking an agent's source in this process, whole or by halves."""

from pathlib import Path

from snaketd.autograder.checks.agent_under_test import Candidate
from snaketd.autograder.checks.checker import check_file, get_checkable_method
from snaketd.autograder.checks.dyna_check import DynaExam
from snaketd.autograder.checks.update_check import judge
from tests.autograder.adapters.running import load_agent


def _saved(source):
    Path("agent.py").write_text(source, encoding="utf-8")
    return Path("agent.py")


def verdict_on(source, method, **options):
    return check_file(_saved(source), method, options)


def finding_on(source, method, **options):
    """Its updates alone, which is much quicker."""
    if method == "dyna-q":
        return DynaExam(
            Candidate(load_agent(_saved(source)), get_checkable_method(method, options), options)
        ).updates()[1]
    method = get_checkable_method(method, options)
    candidate = Candidate(load_agent(_saved(source)), method, options)
    return judge(method, candidate.sit(), options).finding
