"""Tests of the app under `textual run` and `textual serve`, and with a numeric keypad."""

import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import aiohttp
import pyte
import pytest

from snaketd.training.checkpoint import list_runs
from tests.terminal.pseudo_terminal import (
    SNAKETD_EXECUTABLE,
    TIMEOUT_SECONDS,
    EmulatedScreen,
    PseudoTerminal,
)

TEXTUAL_EXECUTABLE = str(Path(sys.executable).with_name("textual"))
SERVE_SOURCE = (
    "import sys; from textual_serve.server import Server; "
    "Server(sys.argv[1], '127.0.0.1', int(sys.argv[2])).serve()"
)


@pytest.mark.parametrize("target", [["snaketd.screens.app:SnakeApp"], ["-c", SNAKETD_EXECUTABLE]])
def test_textual_run_dev_opens_watch_and_saves_on_quit(target):
    # PATH as the virtual environment's `activate` script sets it.
    path = f"{Path(TEXTUAL_EXECUTABLE).parent}{os.pathsep}{os.environ['PATH']}"
    with PseudoTerminal(
        [TEXTUAL_EXECUTABLE, "run", "--dev", *target], PATH=path, PYTHONWARNINGS=""
    ) as terminal:
        terminal.wait_until("What would you like to do?")
        terminal.send_text("w .")
        terminal.wait_until("Paused")
        terminal.send_text("q")
        assert terminal.wait_for_exit() == 0
    assert list_runs()[0][0].method == "sarsa"


async def connect_when_listening(session, port):
    while True:
        try:
            return await session.ws_connect(f"http://127.0.0.1:{port}/ws?width=80&height=24")
        except aiohttp.ClientConnectorError:
            await asyncio.sleep(0.05)


async def test_app_under_textual_serve_handles_keys_and_emits_color():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    screen, received_bytes = EmulatedScreen((80, 24), lambda _: None), bytearray()
    stream = pyte.ByteStream(screen)
    command = [
        sys.executable,
        "-Wignore",
        "-c",
        SERVE_SOURCE,
        f"{SNAKETD_EXECUTABLE} play cliff",
        str(port),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), aiohttp.ClientSession() as session:
                websocket = await connect_when_listening(session, port)
                for expected_text, key in [("0 moves", "l"), ("Score -100", "q")]:
                    while expected_text not in screen.display[0]:
                        if isinstance(data := (await websocket.receive()).data, bytes):
                            received_bytes += data
                            stream.feed(data)
                    await websocket.send_json(["stdin", key])
                await websocket.close()
        finally:
            server.terminate()
    assert b"48;5;" in received_bytes


def test_keypad_keys_step_and_switch_panels():
    with PseudoTerminal([SNAKETD_EXECUTABLE, "watch", "cliff", "--speed", "1"]) as terminal:
        terminal.wait_until("1/s")
        terminal.send_text("\x1b[57413;129;43u")  # + under the kitty keyboard protocol
        terminal.wait_until("3/s")
        terminal.send_text("\x1b[57402;129;51u")  # 3
        terminal.wait_until("Recent δ")
        terminal.send_text("\x1b[57409;129;46u")  # .
        terminal.wait_until("Paused")
