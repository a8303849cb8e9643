"""Start-up times of the app with an empty compile cache, and again with the filled cache.

Each `_measure_*` function yields (row label, formatted result) pairs.
"""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import print_header, print_row
from benchmarks.key_latency import TimingTerminal, measure_panel_key_latency, start_watch
from snaketd import load_world
from snaketd.formatting import format_duration
from snaketd.screens.home.precompilation import PRECOMPILED_WORLD_NAMES, iter_startup_trainers
from snaketd.training.jit import cache
from tests.terminal.pseudo_terminal import COMPILED_SPEED_TEXT, SNAKETD_EXECUTABLE

RIGHT_ARROW_KEY = "\x1b[C"
IDLE_SECONDS = 3


def compare_cold_and_warm(directory):
    """Print each start-up time with an empty compile cache, then with that cache filled.

    The caches are created under `directory`.
    """
    print_header("", "empty cache", "warm")
    for measure in (
        _measure_watch_startup,
        _measure_duel_startup,
        _measure_lab_startup,
        _measure_precompilation,
    ):
        with patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=directory)):
            cold_results, warm_results = dict(measure()), dict(measure())
        for name in cold_results:
            print_row(name, cold_results[name], warm_results[name])


def _format_elapsed(start_time):
    return format_duration(time.monotonic() - start_time)


def _measure_watch_startup():
    start_time = time.monotonic()
    with start_watch("snake") as terminal:
        terminal.wait_until("Greedy")
        yield "First frame, Watch", _format_elapsed(start_time)
        yield (
            "Panel keys, full speed, from that frame on",
            measure_panel_key_latency(terminal, "Greedy"),
        )
        terminal.wait_until(COMPILED_SPEED_TEXT)


def _measure_duel_startup():
    for name, keys in (("a novice", "\r"), ("a trained agent", f"{RIGHT_ARROW_KEY}\r")):
        with TimingTerminal([SNAKETD_EXECUTABLE, "duel", "snake", "--seed", "1"]) as terminal:
            terminal.wait_until("Duel on")
            start_time = time.monotonic()
            yield (
                f"Duel with {name}: your first move",
                format_duration(terminal.measure_latency(keys, "Roll")),
            )
            terminal.wait_until("SARSA")
            yield f"Duel with {name}: opponent ready", _format_elapsed(start_time)


def _measure_lab_startup():
    start_time = time.monotonic()
    with TimingTerminal([SNAKETD_EXECUTABLE]) as terminal:
        terminal.wait_until("History")
        yield "First frame, home", _format_elapsed(start_time)
        start_time = time.monotonic()
        terminal.send_text("l")
        yield "Lab, opened at once: first curves", format_duration(terminal.wait_until("v 1/"))
        terminal.wait_until("Done")
        yield "Lab, opened at once: 1,000 seeds", _format_elapsed(start_time)
        terminal.read_for_duration(0.3)  # drain the last frame, which would count as new curves
        start_time = time.monotonic()
        yield (
            "Lab, first change of α: first curves",
            format_duration(terminal.measure_chart_latency("a")),
        )
        terminal.wait_until("Done")
        yield "Lab, first change of α: 1,000 seeds", _format_elapsed(start_time)


def _measure_precompilation():
    cache_keys = {
        trainer.kernel_key.cache_key for trainer in iter_startup_trainers(load_world("snake"))
    }
    start_time = time.monotonic()
    with TimingTerminal([SNAKETD_EXECUTABLE]) as terminal:
        terminal.wait_until("History")
        while not all(map(cache.has_entry, cache_keys)):
            assert time.monotonic() - start_time < 90
            terminal.read_for_duration(0.1)
        yield (
            "From the start until Watch, lab and duel are compiled for both boards",
            _format_elapsed(start_time),
        )
        terminal.read_for_duration(2)
        initial_cpu_seconds = _read_cpu_seconds(terminal.process.pid)
        terminal.read_for_duration(IDLE_SECONDS)
        used_cpu_seconds = _read_cpu_seconds(terminal.process.pid) - initial_cpu_seconds
        yield (
            "CPU after that, with the compiler's process",
            f"{used_cpu_seconds / IDLE_SECONDS:.1%}",
        )
    for board in PRECOMPILED_WORLD_NAMES:
        with TimingTerminal([SNAKETD_EXECUTABLE, "lab", board]) as terminal:
            terminal.wait_until("1 Compare")
            yield (
                f"The next lab on {board}: 1,000 seeds",
                format_duration(terminal.wait_until("Done")),
            )


def _read_cpu_seconds(pid):
    """Return the user and system CPU time of the process `pid` and its direct children."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:  # the process has just exited
            continue
        if pid in (int(path.parent.name), int(fields[1])):  # pid, ppid
            ticks += int(fields[11]) + int(fields[12])  # utime, stime
    return ticks / os.sysconf("SC_CLK_TCK")
