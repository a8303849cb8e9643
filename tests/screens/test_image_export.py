"""Tests of image and GIF export from Watch."""

import asyncio
import threading
from pathlib import Path

from PIL import Image

from snaketd.screens.watch import figure_export
from tests.screens.driver import create_watch_factory, run_app


def create_corridor_watch_factory(*methods):
    Path("w.toml").write_text('name = "a/b"\nmap = "S.G"')
    return create_watch_factory("w.toml", *methods)


async def test_image_export_overwrites_file_only_after_confirmation(jit_disabled):
    path = Path("sarsa-q-learning-a-b.png")
    path.write_text("mine")
    async with run_app(
        initial_screen=create_corridor_watch_factory("sarsa", "q-learning")
    ) as driver:
        await driver.train_to_step(20)
        await driver.press("p", "enter", "enter")
        assert "exists already" in driver.text and path.read_text() == "mine"
        await driver.press("enter")
        assert "Saved" in driver.text
    assert path.read_bytes().startswith(b"\x89PNG")


async def test_keys_are_handled_during_gif_export(monkeypatch):
    draw_event, original_save = threading.Event(), figure_export.save_slides
    monkeypatch.setattr(
        figure_export, "save_slides", lambda *args: draw_event.wait() and original_save(*args)
    )
    async with run_app(initial_screen=create_corridor_watch_factory("value-iteration")) as driver:
        await driver.train_to_step(1)
        await driver.press("p", "down", "enter")
        driver.send_keys("enter", "full_stop")
        async with asyncio.timeout(10):
            while driver.app.session.snapshots[0].step_count < 2:
                await asyncio.sleep(0.01)
        draw_event.set()
        await driver.wait_until_idle()
        assert "Saved" in driver.text
    with Image.open("value-iteration-a-b.gif") as gif:
        assert gif.n_frames == 2  # before and after the only sweep preceding the export
