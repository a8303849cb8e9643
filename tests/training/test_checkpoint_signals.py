"""A run that a signal interrupts is saved between two steps."""

import subprocess
import sys

import numpy as np
import pytest

from snaketd.training.checkpoint import load_run
from tests.helpers import create_trainer

# Sends the signal in the middle of an interpreted step.
TRAIN_SCRIPT = """
import os, signal, sys
from snaketd.cli.main import run
from snaketd.training import loop
signum = signal.Signals[sys.argv.pop()]
signal.signal(signum, signal.default_int_handler if signum.name == "SIGINT" else signal.SIG_DFL)
record_step_statistics, calls = loop.record_step_statistics, []
def signal_once(*arguments):
    calls.append(None)
    if len(calls) == 500:
        os.kill(os.getpid(), signum)
    return record_step_statistics(*arguments)
loop.record_step_statistics = signal_once
run()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX signals")
@pytest.mark.parametrize(
    ("signal_name", "exit_code"), [("SIGHUP", -1), ("SIGTERM", -15), ("SIGINT", 130)]
)
def test_interrupted_train_saves_run_equal_to_uninterrupted_one(signal_name, exit_code, tmp_path):
    arguments = ["train", "cliff", "--method", "sarsa", "--episodes", "900", "--save", "run.npz"]
    process = subprocess.run(
        [sys.executable, "-c", TRAIN_SCRIPT, *arguments, signal_name], capture_output=True
    )
    assert process.returncode == exit_code, process.stderr
    saved_trainer = load_run(tmp_path / "run.npz").trainer
    expected_trainer = create_trainer("cliff", "sarsa")
    assert saved_trainer.step_count >= 500 and saved_trainer.episode_count < 900
    saved_trainer.train(900)
    expected_trainer.train(900)
    assert np.array_equal(saved_trainer.first_run.q, expected_trainer.first_run.q)
