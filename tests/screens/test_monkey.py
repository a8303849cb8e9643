"""Fuzz tests with seeded random keys, clicks and resizes. Set MONKEY_SEEDS to run more seeds."""

import os
import random
import string

import pytest
from textual import events

from snaketd.algorithms.registry import METHODS
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.app import SnakeApp
from snaketd.screens.base.bars import get_active_bindings
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.home.menu_items import MENU_ITEMS
from snaketd.screens.review import learned_policy
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES
from tests.screens.driver import run_app

NAMED_KEYS = [
    "up",
    "down",
    "left",
    "right",
    "enter",
    "enter",
    "tab",
    "space",
    "pagedown",
    "backspace",
]
WORLDS = ["snake", "cliff", "gym:Taxi-v4", "lake", "walk5", *BUILTIN_WORLD_NAMES]


@pytest.fixture(autouse=True)
def limit_training_steps(jit_disabled, monkeypatch):
    """Disable the JIT, since dozens of kernels take minutes to compile, and shorten training."""
    monkeypatch.setattr("snaketd.training.run.get_step_budget", lambda *_: 2000)
    # Bypass the cache, so that other tests do not get these undertrained policies.
    monkeypatch.setattr(
        learned_policy, "_train_default_policy", learned_policy._train_default_policy.__wrapped__
    )


def choose_random_key(rng, screen):
    """Choose a key that `screen` probably handles, or occasionally an arbitrary key."""
    random_value = rng.random()
    if not isinstance(screen, BaseScreen) and random_value < 0.75:
        return rng.choice([*NAMED_KEYS, "down", "down", "escape", *"015"])
    if isinstance(screen, BaseScreen) and random_value < 0.9:
        bindings = [
            binding
            for binding in get_active_bindings(screen)
            if binding.action != "go_back" or random_value < 0.3
        ]
        return rng.choice(rng.choice(bindings).key.split(","))
    return rng.choice([*NAMED_KEYS, "escape", "ctrl+p", "ctrl+t", *string.printable[:94], "悬"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("MONKEY_SEEDS", 4))))
async def test_random_input_raises_no_exception(seed, monkeypatch):
    async def ignore_quit(_):
        pass

    monkeypatch.setattr(SnakeApp, "action_quit", ignore_quit)
    rng, visited_screens = random.Random(seed), set()
    display = DisplayOptions(has_color=seed % 3 > 0, is_ascii=seed % 4 == 0)
    async with run_app(
        WORLDS[seed % len(WORLDS)], display=display, animated=seed % 2 == 0
    ) as driver:
        app = driver.app

        async def press_key(key):
            driver.send_keys(key)
            await driver.pause(0)
            await app.input_queue.join()

        for menu_item in MENU_ITEMS:
            await driver.pilot.pause(0.01)
            while len(app.screen_stack) > 1:
                await app.pop_screen()
            await press_key(menu_item.shortcut_key)
            visited_screens.add(getattr(app.screen, "NAME", ""))
            for _ in range(25):
                random_value = rng.random()
                if random_value < 0.03:
                    size = rng.randint(70, 170), rng.randint(20, 50)
                    await driver.pilot.resize_terminal(*size)
                elif random_value < 0.15:
                    x, y = (rng.randrange(length) for length in app.size)
                    for event_class in (events.MouseDown, events.MouseUp):
                        app.post_message(event_class(None, x, y, 0, 0, 1, False, False, False))
                else:
                    await press_key(choose_random_key(rng, app.screen))
        await driver.pilot.pause(0)
        assert app.is_running and {"Play", "Watch", "Lab"} <= visited_screens


@pytest.mark.parametrize("world", ["classic", "lake"])
async def test_every_panel_renders_for_every_method(world):
    async with run_app(world, size=(160, 48)) as driver:
        await driver.press("w")
        for method in METHODS.values():
            await driver.train_to_step(3 if method.category == "planner" else 60)
            await driver.press_batched("3", "6", "7")
            assert method.title in driver.text and "RMS error" in driver.text
            await driver.press_batched("2", "4", "5")
            await driver.press_batched("m", "down", "enter")
