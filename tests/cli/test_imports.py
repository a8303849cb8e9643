"""A command loads only what it needs, even with an empty compilation cache."""

import os
import subprocess
import sys

import pytest

HEAVY_LIBRARIES = {"numba", "scipy", "matplotlib", "textual", "gymnasium", "psutil", "greenlet"}
LAZY_SNAKETD_MODULES = {
    "autograder.introspection",
    "api.autograder",
    "api.results",
    "api.worlds",
    "experiments.presets",
    "autograder.checks",
    "course",
    "rendering.notebook",
    "games",
    "autograder.gradebook",
    "autograder.isolation.client",
    "training.jit.compiler_client",
    "screens",
}


@pytest.mark.parametrize(
    "command_line",
    [
        "train cliff --episodes 20",
        "train snake --episodes 20 --json",
        "compare walk5 --method td0 --runs 2 --episodes 5",
        "solve lake",
        "worlds",
        "methods",
    ],
)
def test_short_command_imports_no_heavy_modules(command_line, tmp_path):
    modules = list_imported_modules(command_line, tmp_path)
    assert "cli.main" in modules and not modules & (HEAVY_LIBRARIES | LAZY_SNAKETD_MODULES)


@pytest.mark.parametrize(
    "command_line", ["prepare --method value-iteration", "grade class --method sarsa"]
)
def test_jobs_flag_does_not_import_experiments(command_line, tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "ann.py").write_text("class Agent: pass")
    modules = list_imported_modules(f"{command_line} --jobs 1", tmp_path)
    assert "cli.main" in modules and "experiments" not in modules


def list_imported_modules(command_line, cache_directory):
    code = "import sys, snaketd.cli.main as m; assert not m.main(sys.argv[1:]); print(*sys.modules)"
    output = subprocess.check_output(
        [sys.executable, "-c", code, *command_line.split()],
        text=True,
        env={**os.environ, "NUMBA_CACHE_DIR": str(cache_directory)},
    )
    return {name.removeprefix("snaketd.") for name in output.splitlines()[-1].split()}
