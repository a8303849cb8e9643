"""A driver that runs the app headless, by default with a fixed seed and no animation."""

import asyncio
import contextlib
import time
from functools import partial

from textual import events
from textual.keys import _character_to_key, key_to_character

from snaketd import load_world
from snaketd.experiments.experiment import MethodConfig
from snaketd.rendering.terminal.canvas import DisplayOptions
from snaketd.screens.app import SnakeApp
from snaketd.screens.watch import WatchScreen
from tests.screens.svg_snapshots import render_svg

TIMEOUT_SECONDS = 30
TERMINAL_SIZES = [(80, 24), (160, 48)]
LONG_RUNNING_WORKER_GROUPS = ("keys", "training")
MAX_LAYOUT_PASSES = 8  # a screen that is training never becomes idle
MAX_EVENT_LOOP_ITERATIONS = 20  # enough to process the messages that most keys cause


def _is_waiting_for_message(node):
    ready_event = node._message_queue.ready_event
    return ready_event._waiters and not ready_event.is_set()


class AppDriver:
    """A wrapper of Textual's `Pilot` that sends keys, waits for idle and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return self.app.screen

    def send_keys(self, *keys):
        """Post all `keys` at once without waiting, as a slow connection would deliver them."""
        for key in keys:
            name, character = (_character_to_key(key), key) if len(key) == 1 else (key, None)
            self.app.post_message(events.Key(name, character or key_to_character(key)))

    async def press(self, *keys):
        """Send `keys` and wait until the app is idle."""
        self.send_keys(*keys)
        await self.wait_until_idle()

    async def press_batched(self, *keys):
        """Press `keys`, and lay out and draw the screen only after the last one, for speed."""
        with self.app.batch_update():
            self.send_keys(*keys)
            await self.pause(0)
            await self._wait_for_keys()
        await self.wait_until_idle()

    async def submit_text(self, text):
        await self.press(*text, "enter")

    async def wait_until_idle(self):
        """Wait for queued keys, layout and background work, except open-ended training."""
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while True:
                await self.pause(0)
                await self._wait_for_keys()
                was_busy = self._is_busy()
                await self._wait_for_layout()
                if not (was_busy or self._is_busy()):
                    return

    async def _wait_for_keys(self):
        """Wait until the queued keys are handled. Fail at once if the app has crashed."""
        keys_future = asyncio.ensure_future(self.app.input_queue.join())
        while not keys_future.done():
            assert self.app.return_code != 1, "the app crashed"
            await asyncio.wait([keys_future], timeout=0.1)

    async def wait_for_text(self, text):
        """Wait until `text` is on the screen and the app is idle."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while text not in self.text:
            assert time.monotonic() < deadline, self.text
            await self.pause(0.01)
        await self.wait_until_idle()

    async def pause(self, seconds):
        """Let the app process its messages, sleep for `seconds`, and update the screen.

        This is faster than `Pilot.pause`, which messages every widget and is used only if the app
        stays busy.
        """
        nodes = self._get_nodes()
        for _ in range(MAX_EVENT_LOOP_ITERATIONS):
            await asyncio.sleep(0)
            if all(map(_is_waiting_for_message, nodes)):
                await asyncio.sleep(seconds)
                self.screen._on_timer_update()
                return
        await self.pilot.pause(seconds)

    def _is_busy(self):
        session = self.app.session
        has_active_worker = any(
            not (worker.is_finished or worker.group in LONG_RUNNING_WORKER_GROUPS)
            for worker in self.app.workers
        )
        return has_active_worker or (
            session and session.is_busy and (session.active_breakpoint or not session.is_running)
        )

    async def _wait_for_layout(self):
        """Wait until no layout or repaint is pending, for up to `MAX_LAYOUT_PASSES` passes."""
        idle_count = 0
        for _ in range(MAX_LAYOUT_PASSES):
            await self.pause(0.001)
            idle_count += self._is_screen_idle()
            if idle_count == 2:
                return

    def _is_screen_idle(self):
        screen = self.screen
        pending_work = screen._layout_required, screen._repaint_required, screen._callbacks
        return not any(pending_work) and all(map(_is_waiting_for_message, self._get_nodes()))

    def _get_nodes(self):
        return [self.app, *self.screen.walk_children(with_self=True)]

    async def train_to_step(self, step_count):
        """Pause the Watch screen, restart its run, and advance each agent by `step_count` steps."""
        session = self.app.session
        session.pause()
        await self.press("r")
        session.submit_commands(
            *(partial(stepper.advance, step_count) for stepper in session.agents)
        )
        await self.wait_until_idle()

    def render_strips(self):
        self.screen._compositor.render_update(screen_stack=self.app._background_screens)
        return self.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.render_strips())

    @property
    def normalized_text(self):
        """The screen's text with whitespace collapsed, for matching text that may wrap."""
        return " ".join(self.text.split())

    @property
    def screenshot(self):
        return render_svg(self.render_strips())


def create_watch_factory(world_name, *methods, **watch_options):
    """Return a function that creates a `WatchScreen`, for use as an `initial_screen`.

    Each of `methods` is a `MethodConfig` or its text form.
    """
    method_configs = [
        MethodConfig.from_text(method) if isinstance(method, str) else method for method in methods
    ]
    world = load_world(world_name)
    return partial(WatchScreen.from_method_configs, world, method_configs, **watch_options)


def run_app(
    world="snake", initial_screen=None, size=TERMINAL_SIZES[0], display=None, seed=1, animated=False
):
    """Return an async context manager that runs a new app and yields its `AppDriver`."""
    return run_headless(
        SnakeApp(load_world(world), display or DisplayOptions(), initial_screen, seed, animated),
        size,
    )


@contextlib.asynccontextmanager
async def run_headless(app, size=TERMINAL_SIZES[0]):
    """Run `app` without a terminal, and yield its `AppDriver` once it is idle."""
    # `App.run` starts tasks eagerly but `App.run_test` does not, which would change their order.
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = AppDriver(pilot)
        await driver.wait_until_idle()
        yield driver
