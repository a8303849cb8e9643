"""Latency and bandwidth of the app in a real pseudo-terminal.

On an unthrottled link, `measure_latency` times a key press until the last byte of its response
arrives. Every other measurement includes the time that the pure-Python terminal emulator takes to
parse the output.
"""

import os
import re
import signal
import tempfile
import time

import snaketd
from benchmarks import cold_start
from benchmarks.common import print_header, print_row, write_large_world
from benchmarks.key_latency import (
    PANEL_TEXT_BY_KEY,
    TimingTerminal,
    format_latency_summary,
    measure_panel_key_latency,
    start_watch,
)
from snaketd.formatting import format_duration
from snaketd.games.game import Game
from snaketd.games.game_file import generate_game_path, save_game
from tests.terminal.pseudo_terminal import COMPILED_SPEED_TEXT, SNAKETD_EXECUTABLE, PseudoTerminal

ESCAPE_KEY = "\x1b[27u"  # the app delays a bare ESC, which could begin a sequence
SCREEN_TEXT_BY_KEY = {
    "p": "snaketd  Play",
    "t": "snaketd  Teach",
    "w": "Greedy",
    "l": "1 Compare",
    "n": "snaketd  Lesson",
    "e": "snaketd  Edit",
}
DIALOG_TEXT_BY_KEY = {"?": "Help: Home", "o": "Type to search", "d": "Duel on", "b": "episodes"}


def read_training_rate(terminal):
    """Return the training speed shown on the screen, such as "12M/s"."""
    return re.search(r"\S+M/s", terminal.text).group()


def run_benchmarks(_):
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_DATA_HOME"] = directory
        cold_start.compare_cold_and_warm(directory)
        print()
        print_header("", "measured")
        _measure_open_latency()
        _measure_lesson_step_latency()
        _measure_key_latency(write_large_world(directory))
        _measure_bandwidth_and_exit()
        _measure_lab_latency()
        _measure_history_load_time()


def _measure_open_latency():
    """Print the latency of first opening each dialog and screen, at two terminal sizes."""
    for size in ((80, 24), (160, 48)):
        with TimingTerminal([SNAKETD_EXECUTABLE], size=size) as terminal:
            terminal.wait_until("History")
            terminal.read_for_duration(1.5)
            for name, text_by_key in (
                ("a dialog", DIALOG_TEXT_BY_KEY),
                ("a screen", SCREEN_TEXT_BY_KEY),
            ):
                latencies = []
                for key, expected_text in text_by_key.items():
                    latencies.append(terminal.measure_latency(key, expected_text))
                    terminal.read_for_duration(0.1)
                    terminal.send_text(ESCAPE_KEY)
                    terminal.wait_until(
                        lambda expected_text=expected_text: expected_text not in terminal.text
                    )
                    terminal.read_for_duration(0.2)
                print_row(f"Opening {name}, {size[0]}x{size[1]}", format_latency_summary(latencies))


def _measure_lesson_step_latency():
    with TimingTerminal([SNAKETD_EXECUTABLE, "learn", "6"]) as terminal:
        terminal.wait_until("Show me")
        latencies = []
        for _ in range(6):
            terminal.send_text("s")
            terminal.read_for_duration(0.3)
            previous_text = terminal.text
            latencies.append(
                terminal.measure_latency(
                    "\r", lambda previous_text=previous_text: terminal.text != previous_text
                )
            )
        print_row("A lesson's next step", format_latency_summary(latencies))


def _measure_key_latency(large_world_path):
    slow_link = {"bytes_per_second": 32_000}
    cases = {
        "80x24": ("snake", {}),
        "160x48": ("snake", {"size": (160, 48)}),
        "10,000 states": (large_world_path, {}),
        "32 kB/s": ("snake", slow_link),
        "32 kB/s, silent terminal": ("snake", slow_link | {"answers_queries": False}),
        "32 kB/s, 150 ms round trip": ("snake", slow_link | {"round_trip_seconds": 0.15}),
    }
    for name, (world, terminal_options) in cases.items():
        with start_watch(world, **terminal_options) as terminal:
            summary = measure_panel_key_latency(terminal)
            rate = read_training_rate(terminal)
            print_row(f"Panel keys, full speed, {name}", f"{summary}; training at {rate}")


def _measure_bandwidth_and_exit():
    with start_watch("snake") as terminal:
        terminal.wait_until(COMPILED_SPEED_TEXT)
        rates = []
        for key in PANEL_TEXT_BY_KEY:
            terminal.send_text(key)
            initial_byte_count = len(terminal.received_bytes)
            terminal.read_for_duration(1.5)
            rates.append((len(terminal.received_bytes) - initial_byte_count) / 1500)
        print_row("Watch's output at 80x24, worst panel", f"{max(rates):.0f} kB/s")
        terminal.process.send_signal(signal.SIGTERM)
        print_row(
            "Saved and exited after SIGTERM",
            format_duration(terminal.wait_until(lambda: terminal.process.poll() is not None)),
        )
    with start_watch("snake", answers_queries=False) as terminal:
        terminal.wait_until(COMPILED_SPEED_TEXT)
        terminal.send_text("23" * 40)
        time.sleep(5)
        terminal.hang_up()
        start_time = time.monotonic()
        terminal.process.wait()
        print_row(
            "Saved and exited after a stall and a hang-up",
            format_duration(time.monotonic() - start_time),
        )


def _measure_lab_latency():
    command_line = "lab cliff --method sarsa --alpha 0.5 --epsilon 0.1"
    with TimingTerminal([SNAKETD_EXECUTABLE, *command_line.split()]) as terminal:
        terminal.wait_until("Done")
        first_curve_times, completion_times = [], []
        for key in "aaaAAA":
            terminal.read_for_duration(0.5)
            start_time = time.monotonic()
            first_curve_times.append(terminal.measure_chart_latency(key))
            terminal.wait_until("Done")
            completion_times.append(time.monotonic() - start_time)
        print_row(
            "Lab: from a parameter change to the first curves",
            f"worst {format_duration(max(first_curve_times))}",
        )
        print_row(
            "Lab: to 1,000 seeds, evaluated and drawn",
            f"worst {format_duration(max(completion_times))}",
        )


def _measure_history_load_time():
    for seed in range(3000):
        game = Game(snaketd.load_world("snake"), seed)
        while not game.is_finished:
            game.play_action(1)
        save_game(generate_game_path(), game)
    with PseudoTerminal([SNAKETD_EXECUTABLE]) as terminal:
        terminal.wait_until("History")
        terminal.read_for_duration(0.5)
        terminal.send_text("h")
        first_page_seconds = terminal.wait_until("mistakes")
        total_seconds = first_page_seconds + terminal.wait_until("3,000 games")
        print_row(
            "History of 3,000 games",
            f"first page {format_duration(first_page_seconds)}, "
            f"all {format_duration(total_seconds)}",
        )
