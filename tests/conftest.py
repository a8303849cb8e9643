"""Settings and fixtures shared by all tests."""

import gc
import json
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["PYTHONWARNINGS"] = "error"  # for subprocesses; pyproject.toml covers this process

import pytest
from hypothesis import HealthCheck, settings

from snaketd.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """Raise the garbage collection threshold, which otherwise costs 25% of a screen test."""
    gc.set_threshold(200_000)


def pytest_collection_modifyitems(items):
    """Run the terminal tests first, so that their waiting overlaps the other workers' tests."""
    items.sort(key=lambda item: item.path.parent.name != "terminal")


def pytest_collection_finish():
    """Exclude modules and collected tests, which live until exit, from garbage collection."""
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated_directories(tmp_path, monkeypatch):
    """Give each test its own working directory and data directory, and unset NO_COLOR."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)


class CliRunner:
    """A runner of snaketd commands in this process. Command lines are split at whitespace."""

    def __init__(self, capsys):
        self.capsys = capsys

    def run_text(self, command_line, expected_status=0):
        """Run a command, assert its exit status, and return its stdout."""
        assert main(command_line.split()) == expected_status
        return self.capsys.readouterr().out

    def run_json(self, command_line, expected_status=0):
        """Run a command with --json, and return the parsed output. NaN or Infinity fails."""
        return json.loads(
            self.run_text(f"{command_line} --json", expected_status), parse_constant=pytest.fail
        )

    def run_error(self, command_line):
        """Assert that a command exits with status 2 and a one-line error, and return that line."""
        assert main(command_line.split()) == 2
        stdout, stderr = self.capsys.readouterr()
        assert stdout == ""
        assert stderr.count("\n") == 1
        return stderr


@pytest.fixture
def cli(capsys):
    return CliRunner(capsys)


@pytest.fixture
def jit_disabled(monkeypatch):
    """Disable JIT compilation of the training loop, which screens start in the background."""
    monkeypatch.setattr("snaketd.training.jit.loader.load_kernel", lambda *_, **__: None)
