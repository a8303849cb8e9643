"""Measurement of the time from a key press to its response, in a pseudo-terminal."""

import os
import select
import statistics
import time

from snaketd.formatting import format_duration
from tests.terminal.pseudo_terminal import COMPILED_SPEED_TEXT, SNAKETD_EXECUTABLE, PseudoTerminal

# For the key of each Watch panel, a text that only that panel shows.
PANEL_TEXT_BY_KEY = {
    "2": "best Q",
    "3": "Recent δ",
    "4": "suboptimal",
    "5": "moving average",
    "6": "Estimate - ",
    "1": ", score",
}


class TimingTerminal(PseudoTerminal):
    """A pseudo-terminal that times the app's responses."""

    def measure_latency(self, key, condition):
        """Send `key`, and return the seconds until the app's output satisfies `condition`.

        `condition` is a predicate, or a text that must appear on the screen. On an unthrottled link
        the time ends when the last byte arrives, so it excludes parsing that output.
        """
        if isinstance(condition, str):
            return self.measure_latency(key, lambda: condition in self.text)
        assert not condition()
        start_time = arrival_time = time.monotonic()
        self.send_text(key)
        if self.bytes_per_second:
            return self.wait_until(condition)
        while True:
            burst = b""
            while select.select([self.master], [], [], 0.003 if burst else 10)[0]:
                burst += os.read(self.master, 65536)
                arrival_time = time.monotonic()
            assert burst and arrival_time - start_time < 90, self.text
            self._stream.feed(burst)
            if condition():
                return arrival_time - start_time

    def measure_chart_latency(self, key):
        """Send `key`, and return the seconds until the Lab's chart changes."""
        previous_lines = self.text.splitlines()[3:15]
        return self.measure_latency(key, lambda: self.text.splitlines()[3:15] != previous_lines)


def start_watch(world, **terminal_options):
    """Start the Watch screen on `world` with Q-learning at full speed; return its terminal."""
    return TimingTerminal(
        [SNAKETD_EXECUTABLE, "watch", world, "--method", "q-learning", "--speed", "max"],
        **terminal_options,
    )


def measure_panel_key_latency(terminal, ready_condition=COMPILED_SPEED_TEXT):
    """Time switching to each Watch panel twice, and return the median and worst as text.

    The measurement starts once `ready_condition` holds.
    """
    terminal.wait_until(ready_condition)
    terminal.send_text("z")
    latencies = []
    for key, expected_text in [*PANEL_TEXT_BY_KEY.items()] * 2:
        terminal.read_for_duration(0.3)
        latencies.append(terminal.measure_latency(key, expected_text))
    return format_latency_summary(latencies)


def format_latency_summary(latencies):
    median = statistics.median(latencies)
    return f"median {format_duration(median)}, worst {format_duration(max(latencies))}"
