import os
import signal
import subprocess
import sys
import time

import pytest

from tests.autograder.gradebook.test_grade import HANGS


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_grade_clears_up_when_it_is_ended(tmp_path, name):
    work, scratch = tmp_path / "hw", tmp_path / "scratch"
    work.mkdir()
    scratch.mkdir()
    for student in ("ann", "bo", "cy"):
        (work / f"{student}.py").write_text(HANGS)
    words = [sys.executable, "-m", "snaketd", "grade", "hw", "--method", "q-learning"]
    with subprocess.Popen(
        words,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even under nohup
    ) as grading:
        while grading.poll() is None and not any(scratch.glob("*/*/submission")):
            time.sleep(0.02)
        grading.send_signal(signal.Signals[name])
    assert grading.returncode == -signal.Signals[name]
    assert not list(scratch.iterdir())
