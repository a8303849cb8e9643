"""Tests of the installed app through an OpenSSH server on loopback, with temporary keys."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from snaketd.training.checkpoint import list_runs
from tests.terminal.pseudo_terminal import COMPILED_SPEED_TEXT, FULL_SPEED_COMMAND, PseudoTerminal

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
pytestmark = pytest.mark.skipif(
    not (SSHD and shutil.which("ssh")), reason="needs openssh-server and openssh-client"
)


def wait_until(condition):
    for _ in range(1000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


@pytest.fixture
def ssh_command(tmp_path):
    """Start an SSH server, and yield a function that wraps an argv in an `ssh` command."""
    for name in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True
        )
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host",
        "AuthorizedKeysFile": tmp_path / "user.pub",
        "PidFile": tmp_path / "pid",
        "StrictModes": "no",
        "PasswordAuthentication": "no",
        "UsePAM": "yes",
    }
    server = subprocess.Popen(
        [SSHD, "-D", "-f", "/dev/null", *(f"-o{name}={value}" for name, value in options.items())]
    )
    wait_until((tmp_path / "pid").exists)
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")

    def build_command(argv):
        exports = f"export LANG=C.UTF-8 XDG_DATA_HOME={os.environ['XDG_DATA_HOME']}"
        remote_command = f"{exports}; echo $$ > {tmp_path}/app; exec {shlex.join(argv)}"
        client_options = [
            "-F",
            "/dev/null",
            "-i",
            str(tmp_path / "user"),
            f"-oUserKnownHostsFile={tmp_path / 'known'}",
        ]
        return [
            "ssh",
            "-tt",
            *client_options,
            "-oBatchMode=yes",
            "-oIdentitiesOnly=yes",
            "-p",
            str(port),
            "127.0.0.1",
            remote_command,
        ]

    yield build_command
    server.terminate()
    server.wait()


@pytest.mark.parametrize("in_tmux", [False, True], ids=["plain", "tmux"])
def test_app_stays_responsive_on_slow_high_latency_link(ssh_command, in_tmux, tmp_path):
    if in_tmux and not shutil.which("tmux"):
        pytest.skip("needs tmux")
    tmux = ["tmux", "-S", str(tmp_path / "tmux"), "-f", "/dev/null"]
    command = ssh_command([*tmux, "new", *FULL_SPEED_COMMAND] if in_tmux else FULL_SPEED_COMMAND)
    try:
        with PseudoTerminal(
            command, size=(80, 24 + in_tmux), bytes_per_second=32_000, round_trip_seconds=0.15
        ) as terminal:
            terminal.wait_until(COMPILED_SPEED_TEXT)
            terminal.send_text("3")
            terminal.wait_until("Recent δ")
            for _ in range(5):
                header = terminal.text[:80]
                terminal.wait_until(lambda header=header: terminal.text[:80] != header)
            assert terminal.read_for_duration(2) < 16_000
            terminal.send_text(" ")
            terminal.wait_until("Paused")
            terminal.send_text("q")
            assert terminal.wait_for_exit() == 0
    finally:
        if in_tmux:
            subprocess.run([*tmux, "kill-server"], capture_output=True)
    assert list_runs()[0][0].method == "q-learning"


@pytest.mark.parametrize("stall_seconds", [0, 3])
def test_dropped_connection_saves_run_and_exits(ssh_command, stall_seconds, tmp_path):
    with PseudoTerminal(ssh_command(FULL_SPEED_COMMAND)) as terminal:
        terminal.wait_until(COMPILED_SPEED_TEXT)
        terminal.process.send_signal(signal.SIGSTOP)
        time.sleep(stall_seconds)
    status_path = Path("/proc", (tmp_path / "app").read_text().strip(), "status")

    def has_exited():
        try:
            return "zombie" in status_path.read_text()
        except OSError:
            return True

    wait_until(has_exited)
    assert list_runs()[0][0].episode_count > 10_000
