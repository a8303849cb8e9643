"""Tests of training an agent file in a worker process."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import snaketd
from snaketd.autograder.adapters.agent_file import load_agent_method
from snaketd.autograder.isolation.client import WORKER_ENVIRONMENT
from snaketd.training.configuration import create_settings
from snaketd.training.trainer import create_trainer
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from tests.autograder.adapters.running import load_agent
from tests.autograder.gradebook.test_grade import HANGS, RIGHT


def test_isolated_run_matches_in_process_run():
    Path("agent.py").write_text(RIGHT)
    methods = load_agent_method(Path("agent.py")), load_agent(Path("agent.py"))
    for name in ("snake", "maze-blocking", "snake"):
        world = snaketd.load_world(name)
        isolated_trainer, local_trainer = (
            create_trainer(world, create_settings(world, method), 5) for method in methods
        )
        isolated_trainer.train(20)
        local_trainer.train(20)
        assert local_trainer.first_run.q.any()
        assert np.array_equal(isolated_trainer.packed_runs, local_trainer.packed_runs)
        assert np.array_equal(
            isolated_trainer.get_greedy_policies(), local_trainer.get_greedy_policies()
        )


@pytest.mark.parametrize("name", [*BUILTIN_WORLD_NAMES, "gym:FrozenLake-v1"])
def test_every_world_survives_pickling(name):
    world = snaketd.load_world(name)
    assert pickle.loads(pickle.dumps(world)).fingerprint == world.fingerprint


def test_comparison_is_independent_of_job_count(cli):
    printing_source = "import os\nos.write(1, b'\\x1b[2J%d\\n' % os.getpid())\n"
    shared_table_source = (
        RIGHT.replace("np.zeros((n_states, n_actions))", "Q") + "Q = np.zeros((48, 4))"
    )
    Path("agent.py").write_text(printing_source + shared_table_source)
    command_prefix = "compare cliff --agent agent.py --runs 4 --episodes 5 --csv --jobs"
    assert cli.run_text(f"{command_prefix} 1") == cli.run_text(f"{command_prefix} 2")
    output = []
    load_agent_method(Path("agent.py"), on_print=output.append)
    assert int(*output) != os.getpid()


def test_timeout_reports_hung_line_and_allows_slow_steps(cli):
    Path("stuck.py").write_text(HANGS)
    error = cli.run_error("train cliff --agent stuck.py --timeout 0.3")
    assert "stuck.py, line 17: the code timed out" in error
    Path("slow.py").write_text(HANGS.replace("while True: pass", "__import__('time').sleep(0.02)"))
    slow_command = "train cliff --agent slow.py --timeout 0.3 --episodes 1 --max-steps 30"
    assert cli.run_json(slow_command)["steps"] == 30


@pytest.mark.parametrize("directory", [".", "common"])
def test_imported_module_state_does_not_pass_between_runs(cli, directory):
    Path(directory, "tables").mkdir(parents=True)
    Path(directory, "tables", "shared.py").write_text("import numpy\nQ = numpy.zeros((48, 4))")
    imports = f"import sys\nsys.path.append({directory!r})\nfrom tables.shared import Q\n"
    Path("importing.py").write_text(imports + RIGHT.replace("np.zeros((n_states, n_actions))", "Q"))
    Path("plain.py").write_text(RIGHT)
    command_prefix = "compare cliff --runs 6 --episodes 5 --csv --jobs 1 --agent"
    expected = cli.run_text(f"{command_prefix} plain.py")
    assert cli.run_text(f"{command_prefix} importing.py") == expected


def test_supervisor_forks_without_other_threads(cli, monkeypatch):
    # Python warns when a multithreaded process forks. This setting makes the warning an error.
    monkeypatch.setitem(WORKER_ENVIRONMENT, "PYTHONWARNINGS", "error")
    Path("agent.py").write_text(RIGHT)
    assert cli.run_json("check agent.py --method q-learning")["score"] == 1
