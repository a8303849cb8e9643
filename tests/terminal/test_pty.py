"""End-to-end tests in a pseudo-terminal: signals, slow links, caches and terminal state."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from snaketd.games.game_file import load_saved_games
from snaketd.training.checkpoint import list_runs, load_run
from tests.terminal.pseudo_terminal import (
    COMPILE_TIMEOUT_SECONDS,
    COMPILED_SPEED_TEXT,
    FULL_SPEED_COMMAND,
    SNAKETD_EXECUTABLE,
    PseudoTerminal,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def assert_terminal_restored(terminal):
    """Assert that the app restored the terminal's modes and left the alternate screen cleanly."""
    output = terminal.received_bytes
    assert termios.tcgetattr(terminal.slave) == terminal.initial_attributes
    assert output.rfind(b"\x1b[?1049l") > output.rfind(b"\x1b[?1049h")
    assert b"Traceback" not in output and b"^[[" not in output


def test_play_watch_pause_and_quit_leave_terminal_restored():
    with PseudoTerminal([SNAKETD_EXECUTABLE]) as terminal:
        terminal.wait_until("What would you like to do?")
        terminal.send_text("p222")
        terminal.wait_until("3 moves")
        terminal.send_text("\x1b")
        terminal.wait_until("snake after 3 moves")
        terminal.send_text("wf4")
        terminal.wait_until(COMPILED_SPEED_TEXT)
        terminal.send_text(" ")
        terminal.wait_until("Paused")
        terminal.read_for_duration(1)
        byte_count = len(terminal.received_bytes)

        def is_idle():
            start_cpu_seconds = terminal.get_cpu_seconds()
            terminal.read_for_duration(2)
            return terminal.get_cpu_seconds() - start_cpu_seconds < 0.05

        # The app first precompiles the kernels that it may need next.
        terminal.wait_until(is_idle, COMPILE_TIMEOUT_SECONDS)
        assert len(terminal.received_bytes) == byte_count
        terminal.send_text("q")
        assert terminal.wait_for_exit() == 0
        assert_terminal_restored(terminal)
    assert list_runs()[0][0].episode_count > 10_000


def test_image_export_completes_after_quit():
    with PseudoTerminal(
        [SNAKETD_EXECUTABLE, "watch", "snake", "--method", "value-iteration"]
    ) as terminal:
        terminal.wait_until("Watch")
        terminal.send_text("p\r")
        terminal.wait_until("Save as")
        terminal.send_text("\rq")
        assert terminal.wait_for_exit() == 0
        assert_terminal_restored(terminal)
        assert b"Saved /" in terminal.received_bytes
    assert Path("value-iteration-snake.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_signal_saves_resumable_run_and_restores_terminal(signal_number):
    with PseudoTerminal(FULL_SPEED_COMMAND) as terminal:
        terminal.wait_until(COMPILED_SPEED_TEXT)
        terminal.process.send_signal(signal_number)
        assert terminal.wait_for_exit() == 128 + signal_number
        assert_terminal_restored(terminal)
    with PseudoTerminal([SNAKETD_EXECUTABLE]) as terminal:
        terminal.wait_until("Continue Q-learning on cliff")
        terminal.send_text("c")
        terminal.wait_until("Greedy policy -13.00")


def test_hang_up_after_stall_saves_and_exits():
    with PseudoTerminal(FULL_SPEED_COMMAND, answers_queries=False) as terminal:
        terminal.wait_until(COMPILED_SPEED_TEXT)
        terminal.send_text("23" * 40)
        time.sleep(3)  # nothing is read, so every buffer fills
        terminal.hang_up()
        terminal.process.wait(10)
    assert load_run(list_runs()[0][0].path).trainer.episode_count > 10_000


@pytest.mark.parametrize("answers_queries", [True, False], ids=["answering", "silent"])
def test_frame_backlog_is_bounded_on_slow_link(answers_queries):
    with PseudoTerminal(
        [SNAKETD_EXECUTABLE, "watch", "--speed", "max"],
        bytes_per_second=32_000,
        answers_queries=answers_queries,
    ) as terminal:
        terminal.wait_until(COMPILED_SPEED_TEXT)
        terminal.send_text("3")
        terminal.wait_until("Recent δ")
        terminal.read_for_duration(1)
        start_byte_count = len(terminal.received_bytes)
        assert terminal.read_for_duration(4) < 12_000
        assert 10_000 < len(terminal.received_bytes) - start_byte_count < 4 * 30_000


def test_saved_games_survive_sigkill():
    rng = random.Random(0)
    for _ in range(4):
        with PseudoTerminal([SNAKETD_EXECUTABLE, "play", "cliff"]) as terminal:
            terminal.wait_until("0 moves")
            terminal.send_text("l")
            terminal.wait_until("Score -100")
            terminal.send_text("hl" * 400)
            terminal.read_for_duration(rng.uniform(0, 0.1))
    games, errors = load_saved_games()
    assert len(games) == 4 and not errors


def train_concurrently(process_count, **environment):
    command = [SNAKETD_EXECUTABLE, "train", "cliff", "--method", "q-learning"]
    command += ["--episodes", "3000000"]
    processes = [
        subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)
        for _ in range(process_count)
    ]
    return [process.communicate()[0] for process in processes]


def test_concurrent_processes_share_cold_cache(tmp_path):
    outputs = [
        *train_concurrently(2, NUMBA_CACHE_DIR=str(tmp_path)),
        *train_concurrently(1, NUMBA_CACHE_DIR=str(tmp_path)),
    ]
    assert all("-13.0000, exactly" in output for output in outputs)
    assert len(list(tmp_path.rglob("*.loop"))) == 2  # the LLVM bitcode and the machine code


def test_first_start_compiles_in_background_and_leaves_no_process(tmp_path):
    def iter_compiler_pids():
        """Yield the IDs of the processes, other than the app, that use this test's cache."""
        for directory in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if bytes(tmp_path / "cold") in (directory / "environ").read_bytes():
                    yield from {int(directory.name)} - {terminal.process.pid}

    with PseudoTerminal([SNAKETD_EXECUTABLE], NUMBA_CACHE_DIR=str(tmp_path / "cold")) as terminal:
        terminal.wait_until(
            lambda: any(os.getpriority(os.PRIO_PROCESS, pid) >= 10 for pid in iter_compiler_pids())
        )
        assert "/numba/" not in Path(f"/proc/{terminal.process.pid}/maps").read_text()
        terminal.send_text("q")
        assert terminal.wait_for_exit() == 0
        terminal.wait_until(lambda: not any(iter_compiler_pids()))


def test_training_compiles_without_writable_directories():
    variable_names = ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "NUMBA_CACHE_DIR")
    with PseudoTerminal(
        FULL_SPEED_COMMAND, **dict.fromkeys(variable_names, "/dev/null/home")
    ) as terminal:
        terminal.wait_until(COMPILED_SPEED_TEXT)
        terminal.send_text("q")
        assert terminal.wait_for_exit() == 1
        assert_terminal_restored(terminal)
        assert b"the run was not saved: cannot write" in terminal.received_bytes


def test_ctrl_c_stops_long_experiment():
    with PseudoTerminal([SNAKETD_EXECUTABLE, "compare", "cliff", "--runs", "5000000"]) as terminal:
        terminal.wait_until(" left")
        terminal.send_text("\x03")
        assert terminal.wait_for_exit() == 130


def test_invalid_utf_8_input_does_not_crash_app():
    with PseudoTerminal([SNAKETD_EXECUTABLE, "play", "cliff"]) as terminal:
        terminal.wait_until("0 moves")
        os.write(terminal.master, b"\xe9\x1b[M \x90\x28")  # a Latin-1 key, and an X10 mouse report
        terminal.read_for_duration(0.3)
        terminal.send_text("l")
        terminal.wait_until("Score -100")


def test_ctrl_z_suspends_and_fg_resumes():
    with PseudoTerminal(["bash", "--norc", "-i"]) as terminal:
        terminal.send_text(f"{SNAKETD_EXECUTABLE} play cliff\n")
        terminal.wait_until("0 moves")
        terminal.send_text("\x1a")
        terminal.wait_until("Stopped")
        terminal.send_text("clear; fg\n")
        terminal.wait_until(lambda: "Stopped" not in terminal.text and "0 moves" in terminal.text)
        terminal.send_text("l")
        terminal.wait_until("Score -100")


def test_dumb_terminal_with_c_locale_gets_plain_ascii():
    with PseudoTerminal(
        [SNAKETD_EXECUTABLE, "solve", "cliff"], TERM="dumb", LC_ALL="C"
    ) as terminal:
        assert terminal.wait_for_exit() == 0
        assert b"-13.0" in terminal.received_bytes
        assert b"\x1b" not in terminal.received_bytes
        assert terminal.received_bytes.isascii()


WITHOUT_POSIX_SOURCE = """
import os, select, signal, sys
import textual.drivers.linux_driver  # stands in for Textual's Windows driver
for name in ("termios", "fcntl", "tty", "pty", "resource", "pwd", "grp"):
    sys.modules[name] = None
del signal.SIGHUP, select.poll, os.sched_getaffinity, os.fork, os.killpg, os.nice
os.process_cpu_count = os.cpu_count  # as `os` defines it without sched_getaffinity
from snaketd.cli.main import run
run()
"""


def test_app_runs_without_posix_modules():
    with PseudoTerminal(
        [sys.executable, "-c", WITHOUT_POSIX_SOURCE, *FULL_SPEED_COMMAND[1:]]
    ) as terminal:
        terminal.wait_until(COMPILED_SPEED_TEXT)
        terminal.send_text("\x1b")
        terminal.wait_until("What would you like to do?")
        terminal.send_text("l")
        terminal.wait_until("late return")
        terminal.send_text("q")
        assert terminal.wait_for_exit() == 0
    assert list_runs()[0][0].method == "q-learning"
