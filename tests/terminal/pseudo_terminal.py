"""A pseudo-terminal that runs the installed app, with simulated bandwidth and latency."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from collections import deque
from pathlib import Path

import pyte

SNAKETD_EXECUTABLE = str(Path(sys.executable).with_name("snaketd"))
TIMEOUT_SECONDS = 15
COMPILE_TIMEOUT_SECONDS = 45  # the compiler runs at low priority beside the other tests
FULL_SPEED_COMMAND = [SNAKETD_EXECUTABLE, "watch", "cliff", "--method", "q-learning"]
FULL_SPEED_COMMAND += ["--speed", "max"]
COMPILED_SPEED_TEXT = "M/s"  # the speed unit in the title bar once the compiled kernel runs


def _set_controlling_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    # Tests that run in the background inherit an ignored Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class EmulatedScreen(pyte.Screen):
    """A pyte screen that ignores styles and answers status queries through `send_reply`."""

    def __init__(self, size, send_reply):
        super().__init__(*size)
        self.write_process_input = send_reply

    def select_graphic_rendition(self, *attributes, **_):
        """Ignore styles. The tests need none, and tmux sends forms that pyte cannot parse."""

    def report_device_status(self, mode, **private):
        if not private:
            super().report_device_status(mode)

    def report_device_attributes(self, *_, **__):
        pass


class PseudoTerminal:
    """A process in a pseudo-terminal, and an emulation of the screen that it draws.

    Output is read immediately, as a large network buffer would take it. It reaches `screen` at
    `bytes_per_second`, after a delay of `round_trip_seconds`.
    """

    def __init__(
        self,
        command,
        size=(80, 24),
        bytes_per_second=None,
        round_trip_seconds=0.0,
        answers_queries=True,
        **environment,
    ):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.initial_attributes = termios.tcgetattr(self.slave)
        self.process = subprocess.Popen(
            command,
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=_set_controlling_terminal,
            env={**os.environ, "TERM": "xterm-256color", "LANG": "C.UTF-8", **environment},
        )
        self.screen = EmulatedScreen(size, self.send_text if answers_queries else lambda _: None)
        self._stream = pyte.ByteStream(self.screen)
        self.bytes_per_second = bytes_per_second
        self.round_trip_seconds = round_trip_seconds
        self.received_bytes = bytearray()
        self._pending_chunks, self._link_free_time = deque(), 0.0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.hang_up()

    def hang_up(self):
        """Close both ends of the pseudo-terminal, as a dropped connection does."""
        for descriptor in (self.master, self.slave):
            if descriptor is not None:
                os.close(descriptor)
        self.master = self.slave = None

    def send_text(self, text):
        os.write(self.master, text.encode())

    @property
    def text(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    @property
    def backlog_bytes(self):
        return sum(len(chunk) for _, chunk in self._pending_chunks)

    def read_output(self):
        """Read the process's new output, and feed `screen` the bytes whose delay has passed."""
        if select.select([self.master], [], [], 0.002)[0]:
            data = os.read(self.master, 65536)
            self.received_bytes += data
            for start in range(0, len(data), 256):
                chunk = data[start : start + 256]
                self._link_free_time = max(self._link_free_time, time.monotonic()) + (
                    len(chunk) / self.bytes_per_second if self.bytes_per_second else 0
                )
                self._pending_chunks.append((self._link_free_time + self.round_trip_seconds, chunk))
        while self._pending_chunks and self._pending_chunks[0][0] <= time.monotonic():
            self._stream.feed(self._pending_chunks.popleft()[1])

    def read_for_duration(self, seconds):
        """Read output for `seconds`, and return the largest `backlog_bytes` seen."""
        deadline, max_backlog_bytes = time.monotonic() + seconds, 0
        while time.monotonic() < deadline:
            self.read_output()
            max_backlog_bytes = max(max_backlog_bytes, self.backlog_bytes)
        return max_backlog_bytes

    def wait_until(self, condition, timeout=TIMEOUT_SECONDS):
        """Read output until `condition` holds, and return the elapsed seconds.

        `condition` is a predicate, or text that must be on the screen. Fails if a traceback is
        printed, or after `timeout` seconds. Waiting for `COMPILED_SPEED_TEXT` always uses
        `COMPILE_TIMEOUT_SECONDS`.
        """
        start_time = time.monotonic()
        timeout = COMPILE_TIMEOUT_SECONDS if condition is COMPILED_SPEED_TEXT else timeout
        while not (condition in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() - start_time < timeout, self.text
            assert b"Traceback" not in self.received_bytes, self.text
            self.read_output()
        return time.monotonic() - start_time

    def wait_for_exit(self):
        self.wait_until(lambda: self.process.poll() is not None)
        self.read_for_duration(0.1)
        return self.process.returncode

    def get_cpu_seconds(self):
        """Return the process's user and system CPU time."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
